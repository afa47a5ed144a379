//! Searching, and matching a prompt: one ranking behind both.

use std::hash::{BuildHasher, RandomState};

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use super::rank::Ranking;
use super::refresh::PATIENCE;
use super::{Evidence, Index, Refresh};
use crate::redact::clean;
use crate::repo::Project;
use crate::{Candidate, Error, Found, Progress, Query, Result, Scope, Sessions};

/// A search shows sessions that have at least this share of its words, by weight.
const MIN_COVERAGE: f32 = 0.55;
const PASSAGE_CHARS: usize = 220;

/// A session that matches a query.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Match {
    /// The session.
    #[serde(flatten)]
    pub candidate: Candidate,
    /// The passage that matches best.
    pub passage: String,
    /// That passage's turn.
    pub turn: u32,
    /// See [`Evidence::confidence`].
    pub confidence: f64,
    /// Why it matches.
    pub evidence: Evidence,
}

/// Which sessions may match.
pub(crate) struct Wanted<'a> {
    pub project: Option<&'a Project>,
    pub since: Timestamp,
    pub runtime: &'a dyn Fn(&str) -> bool,
    pub session: &'a dyn Fn(&Candidate) -> bool,
    pub min_coverage: f32,
    pub limit: usize,
}

impl Sessions {
    /// The sessions that have most of `words`, best first. The index is brought up to date first.
    pub fn search(&self, words: &str, query: &Query, progress: Progress<'_>) -> Result<Found<Match>> {
        self.look_up(words, query, MIN_COVERAGE, progress)
    }

    /// The session of this project that `prompt` is about, if that is as sure as a hint has to be.
    pub fn recall(&self, prompt: &str) -> Result<Option<Match>> {
        let query = Query {
            scope: Scope::Project(self.project()),
            days: Some(self.settings.hint_days),
            limit: 1,
            only_real: true,
        };
        let mut found = self.look_up(prompt, &query, 0.0, &|_, _| {})?;
        match found.items.pop().filter(|found| self.is_confident(found)) {
            None if !found.problems.is_empty() => Err(Error::not_found("no session matches", found.problems)),
            best => Ok(best),
        }
    }

    pub(crate) fn is_confident(&self, found: &Match) -> bool {
        found.candidate.private && found.confidence >= self.settings.relevance_threshold
    }

    fn look_up(&self, words: &str, query: &Query, min_coverage: f32, progress: Progress<'_>) -> Result<Found<Match>> {
        let (own, catalog) = (self.callers()?, self.catalog(|runtime| self.selects(runtime))?);
        let since = query.days.map_or(Timestamp::MIN, |days| self.env.days_ago(days));
        let session = |found: &Candidate| !own.contains(&found.session) && (found.real || !query.only_real);
        let runtime = |runtime: &str| self.selects(runtime);
        let here = match &query.scope {
            Scope::All => None,
            Scope::Project(project) => Some(project.clone()),
            Scope::Nearest => Some(self.project()),
        };
        let look = |index: &mut Index| {
            let mut project = here.as_ref();
            let mut problems =
                self.refresh(index, &catalog, Refresh { project, since, progress, ..Refresh::ALL })?.problems;
            // A topic that this project's sessions lack is not looked for elsewhere.
            if query.scope == Scope::Nearest
                && index.pool(project, since, &runtime).map_err(Error::database(&index.path))?.sessions.is_empty()
            {
                project = None;
                problems = self.refresh(index, &catalog, Refresh { since, progress, ..Refresh::ALL })?.problems;
            }
            let wanted =
                Wanted { project, since, runtime: &runtime, session: &session, min_coverage, limit: query.limit };
            Ok(Found { items: index.matches(words, &wanted)?, problems, project: project.cloned() })
        };
        let mut found = Index::with(self, PATIENCE, look).or_else(|_| look(&mut Index::in_memory()?))?;
        found.problems.splice(..0, catalog.problems);
        Ok(found)
    }
}

impl Index {
    /// A number that tells this index from one that is built in its place.
    pub(crate) fn identity(&self) -> Result<i32> {
        let read = || match self.database.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => {
                let drawn = RandomState::new().hash_one(()) as i32 | 1;
                self.database.pragma_update(None, "user_version", drawn).map(|()| drawn)
            }
            known => Ok(known),
        };
        read().map_err(Error::database(&self.path))
    }

    pub(crate) fn matches(&self, query: &str, wanted: &Wanted<'_>) -> Result<Vec<Match>> {
        let find = || {
            let _snapshot = self.database.unchecked_transaction()?;
            let mut ranking = Ranking::new(self, query, &self.pool(wanted.project, wanted.since, wanted.runtime)?)?;
            let (highlighter, mut matches) = (ranking.highlighter(), Vec::<Match>::new());
            let order = std::mem::take(&mut ranking.order);
            for (session, mut evidence) in
                order.into_iter().filter(|(_, evidence)| evidence.coverage >= wanted.min_coverage)
            {
                if matches.len() >= wanted.limit {
                    break;
                }
                let is_indexed =
                    |id: &String| self.card_where("session_id = ?1", params![id]).is_ok_and(|found| found.is_some());
                let is_copy = |card: &Candidate| {
                    card.original().is_some_and(is_indexed)
                        || matches.iter().any(|other| card.is_copy_of(&other.candidate))
                };
                if let Some(candidate) = self
                    .card_where("id = ?1", params![session])?
                    .filter(|card| (wanted.session)(card) && !is_copy(card))
                {
                    let (passage, turn) = ranking.explain(session, &mut evidence)?;
                    let passage = if passage.is_empty() {
                        "(in a subagent's report or a summary)".to_owned()
                    } else {
                        highlighter.excerpt(&clean(&passage), PASSAGE_CHARS)
                    };
                    matches.push(Match { candidate, passage, turn, confidence: evidence.confidence(), evidence });
                }
            }
            Ok(matches)
        };
        find().map_err(Error::database(&self.path))
    }
}
