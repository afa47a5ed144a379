//! Bringing the index up to date, at a cost that follows what changed.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use super::index::{Bookmark, Index, Indexable, Update};
use super::row::{Field, Row};
use super::{chunks, words};
use crate::distill::{self, Tap};
use crate::repo::{Project, paths};
use crate::sessions::{Catalog, Entry, Projects, is_unread};
use crate::source::hash;
use crate::{Candidate, Error, Event, PassageKind, Progress, Result, Sessions, WorkState, prose, text};

/// How long a command waits for other writers.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);
const BATCH: usize = 256;
/// A deadline is checked between batches, so they are small when there is one.
const HURRIED_BATCH: usize = 24;
/// With more events than this, reading a session again takes long enough to be worth a bookmark.
const COSTLY_EVENTS: u64 = 4000;
const MAX_MESSAGE: usize = 24 << 10;

/// What an update of the index did.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Indexed {
    /// How many transcripts and saved sessions there are.
    pub sessions: usize,
    /// How many of them were new or had changed.
    pub updated: usize,
    /// How many were dropped because they are gone.
    pub removed: usize,
    /// What could not be read.
    #[serde(skip)]
    pub problems: Vec<Error>,
}

/// Which sessions to bring up to date.
#[derive(Clone, Copy)]
pub(crate) struct Refresh<'a> {
    pub project: Option<&'a Project>,
    pub since: Timestamp,
    pub deadline: Option<Instant>,
    pub progress: Progress<'a>,
}

impl Refresh<'_> {
    pub const ALL: Self = Self { project: None, since: Timestamp::MIN, deadline: None, progress: &|_, _| {} };
}

impl Sessions {
    /// Brings the whole index up to date, on all cores. Nobody has to call it: searches and hooks refresh what they need.
    pub fn index(&self, progress: Progress<'_>) -> Result<Indexed> {
        self.callers()?;
        let catalog = self.catalog(|runtime| self.selects(runtime))?;
        let mut indexed =
            Index::with(self, PATIENCE, |index| self.refresh(index, &catalog, Refresh { progress, ..Refresh::ALL }))?;
        indexed.problems.splice(..0, catalog.problems);
        Ok(indexed)
    }

    pub(crate) fn refresh(&self, index: &mut Index, catalog: &Catalog<'_>, refresh: Refresh<'_>) -> Result<Indexed> {
        let (mut known, mut projects) = (index.revisions()?, Projects::new(refresh.project));
        let is_late = || refresh.deadline.is_some_and(|deadline| Instant::now() > deadline);
        let mut due: Vec<&Entry<'_>> = catalog
            .entries
            .iter()
            .filter(|entry| known.remove(&entry.key) != Some(entry.revision()) && entry.modified() >= refresh.since)
            .collect();
        due.sort_unstable_by_key(|entry| std::cmp::Reverse((entry.modified(), &entry.key)));
        due.retain(|entry| !is_late() && !projects.rules_out(entry));

        // What a store that could not be read does not list is not gone.
        let gone: Vec<_> = known
            .keys()
            .filter(|key| catalog.problems.is_empty() && catalog.runtimes.contains(&key.runtime.as_str()))
            .collect();
        let mut indexed = Indexed { sessions: catalog.entries.len(), removed: gone.len(), ..Indexed::default() };
        if !gone.is_empty() {
            index.write(&[], &gone)?;
        }
        let (done, mut unread) = (AtomicUsize::new(0), Vec::new());
        for batch in
            due.chunks(if refresh.deadline.is_some() { HURRIED_BATCH } else { BATCH }).take_while(|_| !is_late())
        {
            let bookmarks: Vec<_> = batch.iter().map(|entry| index.bookmark(&entry.key)).collect();
            let prepare = |(entry, bookmark): (&&Entry<'_>, _)| {
                let prepared =
                    self.prepare(entry, bookmark, false, &[]).map(|(state, update)| (is_unread(&state), update));
                (refresh.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, due.len());
                prepared
            };
            let prepared: Vec<_> = if batch.len() == 1 {
                batch.iter().zip(bookmarks).map(prepare).collect()
            } else {
                batch.par_iter().zip(bookmarks).map(prepare).collect()
            };
            let mut updates = Vec::new();
            for (entry, prepared) in batch.iter().zip(prepared) {
                match prepared {
                    // Left out of the index, it is reported each time and not only the first.
                    Ok((true, _)) => unread.push(entry),
                    Ok((false, update)) => updates.push(update),
                    Err(error) => indexed.problems.push(error),
                }
            }
            index.write(&updates, &[])?;
            indexed.updated += updates.len();
        }
        indexed.problems.extend(unread.first().map(|entry| entry.not_understood(unread.len())));
        Ok(indexed)
    }

    /// Reads what one running session has appended, and indexes it. The state is good even when the index is not.
    pub(crate) fn catch_up(
        &self,
        entry: &Entry<'_>,
        more: &[Event<'_>],
        patience: Duration,
    ) -> Result<(WorkState, Result<()>)> {
        let mut read = None;
        let indexed = Index::with(self, patience, |index| {
            let (state, update) = self.prepare(entry, index.bookmark(&entry.key), true, more)?;
            let is_worth_keeping = !state.is_empty();
            read = Some(state);
            if is_worth_keeping { index.write(&[update], &[]) } else { Ok(()) }
        });
        match read {
            Some(state) => Ok((state, indexed)),
            None => Ok((self.read(entry, None, &mut (), more)?.state, indexed)),
        }
    }

    fn prepare(
        &self,
        entry: &Entry<'_>,
        bookmark: Option<Bookmark>,
        is_running: bool,
        more: &[Event<'_>],
    ) -> Result<(WorkState, Update)> {
        let (place, earlier) =
            bookmark.map(|bookmark| (bookmark.place, (bookmark.revision, bookmark.passages, bookmark.project))).unzip();
        let is_glance = place.is_none() && !is_running && entry.is_small();
        let mut collector = Collector { is_glance, ..Collector::default() };
        let mut reading = self.read(entry, place, &mut collector, more)?;
        if let Some(saved) = reading.state.is_empty().then(|| self.last_saved(&entry.key).ok().flatten()).flatten() {
            distill::replay(&saved.state, &mut collector);
            (reading.state, reading.bookmark) = (saved.state, None);
        }
        let state = reading.state;
        let project = Project::of(&state.cwd).or_repository(state.repository.as_deref());
        let earlier = earlier.filter(|_| !collector.restarted);
        if earlier.as_ref().is_some_and(|(.., was)| *was != project) {
            return self.prepare(entry, None, is_running, more);
        }
        // Only the fact that it was seen is kept of an excluded session.
        let is_excluded = self.settings.excludes(&state.cwd);
        let nothing = WorkState::default();
        let (kept, project) = if is_excluded { (&nothing, Project::of("")) } else { (&state, project) };
        let card = Candidate::new(entry.key.clone(), kept);
        let after = earlier.map(|(revision, passages, _)| (revision, passages));
        let settled =
            after.map_or(0, |(_, passages)| passages) + collector.settled.unwrap_or(collector.passages.len()) as u32;
        let bookmark = reading
            .bookmark
            .filter(|(_, fold)| {
                !is_excluded && !is_glance && (is_running || after.is_some() || fold.events > COSTLY_EVENTS)
            })
            .and_then(|place| {
                Some((
                    settled.min(Row::MAX_NUMBER),
                    place.1.events > COSTLY_EVENTS,
                    zstd::bulk::compress(&serde_json::to_vec(&place).ok()?, 1).ok()?,
                ))
            });
        let passages = collector.passages.into_iter().filter(|_| !is_excluded).map(|(turn, field, text)| match field {
            Field::Path => indexable(
                turn,
                field,
                paths::inside(&state.cwd, &text).unwrap_or_else(|| paths::name(&text).to_owned()),
            ),
            _ => indexable(turn, field, text),
        });
        let update = Update {
            headline: headline(&card, kept),
            passages: passages.collect(),
            card,
            project,
            revision: entry.revision(),
            after,
            bookmark,
        };
        Ok((state, update))
    }
}

fn headline(card: &Candidate, state: &WorkState) -> Indexable {
    let commits = state.commits.iter().rev().take(12).map(|commit| commit.subject.as_str());
    let branch = state.branch.as_deref().filter(|_| !state.commits.is_empty());
    let lines: Vec<&str> = [card.title.as_str()]
        .into_iter()
        .chain(commits)
        .chain(branch)
        .chain(state.links.iter().map(String::as_str))
        .collect();
    indexable(1, Field::Headline, if card.turns == 0 { String::new() } else { lines.join(" · ") })
}

fn indexable(turn: u32, field: Field, text: String) -> Indexable {
    let (mut terms, mut seen) =
        (String::with_capacity(text.len()), HashSet::with_capacity_and_hasher(text.len() / 8, Default::default()));
    words::terms(&text, |term, _, _| {
        if seen.insert(hash(term.as_bytes())) {
            terms += term;
            terms.push(' ');
        }
    });
    // Second-hand text is a third of all text and is never quoted, so only its terms are kept.
    Indexable { turn, field, text: if field == Field::SecondHand { String::new() } else { text }, terms }
}

#[derive(Default)]
struct Collector {
    passages: Vec<(u32, Field, String)>,
    /// How many passages lie before the cursor, if any lie beyond it.
    settled: Option<usize>,
    restarted: bool,
    is_glance: bool,
}

impl Tap for Collector {
    fn entry(&mut self, turn: u32, entry: distill::Entry, words: &str) {
        let field = match entry {
            distill::Entry::Said(PassageKind::Prompt) if prose::is_document(words) => Field::Agent,
            distill::Entry::Said(kind) if kind.is_users() => Field::User,
            distill::Entry::Said(PassageKind::Reply | PassageKind::Plan) if words.len() > 200 => Field::Agent,
            distill::Entry::Said(PassageKind::Report | PassageKind::Summary) => Field::SecondHand,
            distill::Entry::Changed => Field::Path,
            distill::Entry::Failure => Field::Error,
            _ => Field::Passing,
        };
        // Past its first two paragraphs, a prompt is mostly pasted material.
        let field_of = |at: usize| if field == Field::User && at > 1 { Field::Passing } else { field };
        self.passages.extend(
            chunks(&text::ends(words, MAX_MESSAGE))
                .enumerate()
                .map(|(at, chunk)| (turn, field_of(at), chunk.to_owned())),
        );
    }

    fn is_glance(&self) -> bool {
        self.is_glance
    }

    fn restart(&mut self) {
        *self = Self { restarted: true, is_glance: self.is_glance, ..Self::default() };
    }

    fn provisional(&mut self) {
        self.settled = Some(self.passages.len());
    }
}
