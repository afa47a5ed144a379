//! Which sessions exist, and getting at the state of one.

use std::path::Path;

use foldhash::HashMap;
use jiff::Timestamp;

use super::{Adapter, Sessions};
use crate::distill::{Distiller, Fold, Tap};
use crate::repo::Project;
use crate::store::{Forgotten, Saved};
use crate::{Cursor, Error, Result, SessionKey, SessionRef, WorkState};

const SMALL_BYTES: u64 = 4 << 20;

/// A session that has a transcript or a checkpoint, and was not forgotten.
pub(crate) struct Entry<'a> {
    pub key: SessionKey,
    pub source: Source<'a>,
}

pub(crate) enum Source<'a> {
    Transcript(&'a dyn Adapter, SessionRef),
    /// Only checkpoints are left, last written at this time.
    Saved(Timestamp),
}

impl Entry<'_> {
    pub fn modified(&self) -> Timestamp {
        match &self.source {
            Source::Transcript(_, session) => session.modified,
            Source::Saved(modified) => *modified,
        }
    }

    pub fn revision(&self) -> i64 {
        match &self.source {
            Source::Transcript(_, session) => session.revision.cast_signed(),
            Source::Saved(modified) => modified.as_microsecond(),
        }
    }

    /// Whether it is so small that reading it whole costs less than keeping a bookmark.
    pub fn is_small(&self) -> bool {
        matches!(&self.source, Source::Transcript(_, session) if session.path.metadata().is_ok_and(|meta| meta.len() < SMALL_BYTES))
    }

    /// Its folder, when that is cheap to learn.
    pub fn folder(&self) -> Option<String> {
        match &self.source {
            Source::Transcript(adapter, session) => adapter.folder(session),
            Source::Saved(_) => None,
        }
    }
}

pub(crate) struct Catalog<'a> {
    pub entries: Vec<Entry<'a>>,
    pub problems: Vec<Error>,
    /// The runtimes that were listed.
    pub runtimes: Vec<&'static str>,
}

/// A session's state, and where to read on from.
pub(crate) struct Reading {
    pub state: WorkState,
    pub bookmark: Option<(Cursor, Fold)>,
}

impl Sessions {
    /// The sessions of the runtimes that are `wanted`. Those that their users deleted are forgotten on the way.
    pub(crate) fn catalog(&self, wanted: impl Fn(&str) -> bool) -> Result<Catalog<'_>> {
        let (forgotten, checkpoints) = (Forgotten::load(&self.env)?, self.checkpoints());
        let (mut sources, mut problems, mut deleted) =
            (HashMap::<SessionKey, Source<'_>>::default(), Vec::new(), Vec::new());
        for adapter in self.adapters.iter().filter(|adapter| wanted(adapter.runtime())) {
            let (listing, key) = (adapter.list(), |id: &str| SessionKey::new(adapter.runtime(), id));
            problems.extend(listing.problems);
            deleted.extend(listing.deleted.iter().map(|id| key(id)).filter(|key| !forgotten.has(key)));
            sources.reserve(listing.sessions.len());
            for session in listing.sessions {
                sources.entry(key(&session.id)).or_insert(Source::Transcript(adapter.as_ref(), session));
            }
        }
        let runtimes: Vec<_> =
            self.runtimes().map(|adapter| adapter.runtime()).filter(|runtime| wanted(runtime)).collect();
        for runtime in &runtimes {
            for key in checkpoints.sessions(runtime, &mut problems).iter().map(|id| SessionKey::new(runtime, id)) {
                if forgotten.has(&key) {
                    // Forgetting was cut short, or was done on a machine that shares the data folder.
                    deleted.push(key);
                } else if let Some(modified) =
                    (!sources.contains_key(&key)).then(|| checkpoints.modified(&key)).flatten()
                {
                    sources.insert(key, Source::Saved(modified));
                }
            }
        }
        // In a read-only sandbox this fails; the sessions are hidden all the same, and erased by a later run.
        if !deleted.is_empty() {
            let _ = self.erase(&deleted);
            sources.retain(|key, _| !deleted.contains(key));
        }
        let entries =
            sources.into_iter().filter(|(key, _)| !forgotten.has(key)).map(|(key, source)| Entry { key, source });
        Ok(Catalog { entries: entries.collect(), problems, runtimes })
    }

    /// The session with exactly this key, without listing the stores where the adapter can avoid it.
    pub(crate) fn entry(&self, key: &SessionKey, transcript: Option<&Path>) -> Result<Option<Entry<'_>>> {
        let (mut found, mut unreadable) = (None, None);
        for adapter in self.adapters.iter().filter(|adapter| adapter.runtime() == key.runtime) {
            match adapter.find(&key.session_id, transcript) {
                Ok(None) => {}
                Ok(Some(session)) => {
                    found = Some(Entry {
                        key: SessionKey::new(&key.runtime, &session.id),
                        source: Source::Transcript(adapter.as_ref(), session),
                    });
                    break;
                }
                Err(error) => unreadable = Some(error),
            }
        }
        let saved = || {
            self.checkpoints().modified(key).map(|modified| Entry { key: key.clone(), source: Source::Saved(modified) })
        };
        match found.or_else(saved) {
            Some(entry) => Ok((!Forgotten::load(&self.env)?.has(&entry.key)).then_some(entry)),
            None => unreadable.map_or(Ok(None), Err),
        }
    }

    /// Distills a session, from `bookmark` on when there is one. `more` may add what is not on disk yet.
    pub(crate) fn read(
        &self,
        entry: &Entry<'_>,
        bookmark: Option<(Cursor, Fold)>,
        tap: &mut dyn Tap,
        more: &[crate::Event<'_>],
    ) -> Result<Reading> {
        let Source::Transcript(adapter, session) = &entry.source else {
            let state = self.last_saved(&entry.key)?.map(|saved| saved.state).unwrap_or_default();
            crate::distill::replay(&state, tap);
            return Ok(Reading { state, bookmark: None });
        };
        let (cursor, fold) = bookmark.unzip();
        let mut distiller = Distiller::new(fold.unwrap_or_default(), tap);
        let cursor = adapter.read(session, cursor.as_ref(), &mut distiller)?;
        distiller.add_unrecorded(more);
        let (mut state, fold) = distiller.finish();
        if state.last_active == Timestamp::UNIX_EPOCH {
            (state.started, state.last_active) = (session.modified, session.modified);
        }
        if state.repository.is_none() {
            // Once the folder has moved, only a checkpoint still knows what it was.
            let saved = || self.checkpoints().repository(&entry.key);
            state.repository =
                if Path::new(&state.cwd).is_dir() { Project::of(&state.cwd).repository } else { saved() };
        }
        Ok(Reading { state, bookmark: cursor.map(|cursor| (cursor, fold)) })
    }

    /// The session's best checkpoint, unless it belongs to another profile on this machine.
    pub(crate) fn last_saved(&self, key: &SessionKey) -> Result<Option<Saved>> {
        let mut problems = Vec::new();
        let Some(mut saved) = self.checkpoints().latest(key, &mut problems) else {
            return problems.pop().map_or(Ok(None), Err);
        };
        // A later one may be among those that could not be read.
        saved.state.damaged = saved.state.damaged.saturating_add(problems.len() as u32);
        let is_ours = |store: &Path| self.adapters.iter().any(|adapter| adapter.root() == store) || !store.exists();
        Ok(saved.store.as_ref().is_none_or(|store| is_ours(store.as_ref())).then_some(saved))
    }
}
