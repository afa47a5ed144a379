//! Searching, and matching a prompt: one ranking behind both.

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use super::rank::{Pool, Ranking};
use super::refresh::PATIENCE;
use super::{Evidence, Index, Refresh};
use crate::redact::clean;
use crate::repo::Project;
use crate::{Candidate, Error, Found, Progress, Query, Result, Scope, Sessions};

/// A search shows sessions that have at least this share of its words, by weight.
const MIN_COVERAGE: f32 = 0.55;
const PASSAGE_CHARS: usize = 220;
/// How many sessions are examined closely, at the least.
const MIN_EXAMINED: usize = 4;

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
                && index.pool(project, since, &|_| true).map_err(Error::database(&index.path))?.sessions.is_empty()
            {
                project = None;
                problems = self.refresh(index, &catalog, Refresh { since, progress, ..Refresh::ALL })?.problems;
            }
            let wanted = Wanted {
                project,
                since,
                runtime: &|runtime| self.selects(runtime),
                session: &session,
                min_coverage,
                limit: query.limit,
            };
            Ok(Found { items: index.matches(words, &wanted)?, problems, project: project.cloned() })
        };
        let mut found = Index::with(self, PATIENCE, look).or_else(|_| look(&mut Index::in_memory()?))?;
        found.problems.splice(..0, catalog.problems);
        Ok(found)
    }
}

impl Index {
    pub(crate) fn matches(&self, query: &str, wanted: &Wanted<'_>) -> Result<Vec<Match>> {
        let find = || {
            let _snapshot = self.database.unchecked_transaction()?;
            let mut ranking = Ranking::new(self, query, &self.pool(wanted.project, wanted.since, wanted.runtime)?)?;
            let (mut cards, mut chosen) = (Vec::<(i64, Candidate)>::new(), Vec::new());
            for (session, evidence) in std::mem::take(&mut ranking.order)
                .into_iter()
                .filter(|(_, evidence)| evidence.coverage >= wanted.min_coverage)
            {
                let has_original = |card: &Candidate| {
                    card.original().is_some_and(|id| {
                        self.card_where("session_id = ?1", params![id]).is_ok_and(|found| found.is_some())
                    })
                };
                let is_new =
                    |card: &Candidate| !has_original(card) && !cards.iter().any(|(_, other)| card.is_copy_of(other));
                if let Some(card) =
                    self.card_where("id = ?1", params![session])?.filter(|card| (wanted.session)(card) && is_new(card))
                {
                    cards.push((session, card));
                    chosen.push((session, evidence));
                }
                if chosen.len() >= wanted.limit.max(MIN_EXAMINED) {
                    break;
                }
            }
            let highlighter = ranking.highlighter();
            let matches = ranking.examine(chosen)?.into_iter().take(wanted.limit).filter_map(|found| {
                let candidate = cards.swap_remove(cards.iter().position(|(session, _)| *session == found.session)?).1;
                let passage = highlighter.excerpt(&clean(&found.passage.0), PASSAGE_CHARS);
                Some(Match {
                    candidate,
                    passage,
                    turn: found.passage.1,
                    confidence: found.evidence.confidence(),
                    evidence: found.evidence,
                })
            });
            Ok(matches.collect())
        };
        find().map_err(Error::database(&self.path))
    }

    fn pool(
        &self,
        project: Option<&Project>,
        since: Timestamp,
        runtime: &dyn Fn(&str) -> bool,
    ) -> rusqlite::Result<Pool> {
        let mut projects = Vec::new();
        for row in
            self.database.prepare("SELECT id, root, repository FROM projects")?.query_map([], |row| row.try_into())?
        {
            let (id, root, repository): (i64, _, _) = row?;
            projects.extend(project.is_none_or(|project| project.is(&Project { root, repository })).then_some(id));
        }
        let mut statement = self.database.prepare(
            "SELECT id, size, last_active, runtime FROM sessions WHERE project = ?1 AND last_active >= ?2 AND size > 0",
        )?;
        let mut sessions = foldhash::HashMap::default();
        for id in &projects {
            let mut rows = statement.query([*id, since.as_second()])?;
            while let Some(row) = rows.next()? {
                if runtime(&crate::source::sqlite::text(row, 3)) {
                    sessions.insert(row.get(0)?, (row.get(1)?, row.get(2)?));
                }
            }
        }
        Ok(Pool { projects: project.map(|_| projects), sessions })
    }
}
