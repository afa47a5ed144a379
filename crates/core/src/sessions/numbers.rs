//! What a number means: a place in the list that was last shown.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use super::{Candidate, Query, Sessions};
use crate::source::{entries, hash};
use crate::{Error, Result, SessionKey, files, text};

/// How long a list's numbers stay valid.
const LIFETIME: SignedDuration = SignedDuration::from_mins(10);

/// When a list was shown, and its sessions. One that was forgotten leaves a gap, so that the others keep their numbers.
type Shown = (Timestamp, Vec<Option<SessionKey>>);

impl Sessions {
    /// Remembers that `candidates` were shown, numbered, in the working folder.
    pub fn remember_list<'a>(&self, candidates: impl Iterator<Item = &'a Candidate>) -> Result<()> {
        let keys = candidates.take(999).map(|candidate| Some(candidate.session.clone())).collect();
        write(&self.list_path(), &(self.env.now(), keys))
    }

    /// Whether a list was shown in this folder in the last ten minutes.
    pub fn has_shown_list(&self) -> bool {
        self.shown_list().is_some()
    }

    /// The session at `place`, from 1, in the list last shown in this folder, or else in the list that `query` gives.
    pub fn nth(&self, place: usize, query: &Query) -> Result<SessionKey> {
        self.callers()?;
        let (keys, problems) = match self.shown_list() {
            Some(keys) => (keys, Vec::new()),
            None => {
                let found = self.list(query)?;
                (found.items.into_iter().map(|item| Some(item.session)).collect(), found.problems)
            }
        };
        let what = match keys.get(place.wrapping_sub(1)) {
            Some(Some(key)) => return Ok(key.clone()),
            Some(None) => format!("number {place} was forgotten"),
            None => format!("there is no number {place} in a list of {}", text::count(keys.len(), "session")),
        };
        Err(Error::not_found(what, problems))
    }

    pub(super) fn erase_from_lists(&self, sessions: &[SessionKey]) -> Result<()> {
        let erase = |path: &Path| {
            let Some((at, keys)) = read(path) else { return files::remove(path) };
            write(path, &(at, keys.into_iter().map(|key| key.filter(|key| !sessions.contains(key))).collect()))
        };
        entries(&self.lists_folder(), &mut Vec::new()).iter().try_for_each(|entry| erase(&entry.path()))
    }

    pub(crate) fn lists_folder(&self) -> PathBuf {
        self.env.cache_dir().join("lists")
    }

    fn shown_list(&self) -> Option<Vec<Option<SessionKey>>> {
        let (at, keys) = read(&self.list_path())?;
        (self.env.now().duration_since(at).abs() <= LIFETIME).then_some(keys)
    }

    /// Each agent has its own list, and so has each choice of runtime.
    fn list_path(&self) -> PathBuf {
        let own = self.callers().unwrap_or_default();
        let viewer = format!("{} {:?} {own:?}", self.env.cwd().display(), self.settings.runtime);
        self.lists_folder().join(format!("{:016x}.json", hash(viewer.as_bytes())))
    }
}

fn read(path: &Path) -> Option<Shown> {
    serde_json::from_str(&files::read_text(path).ok()??).ok()
}

fn write(path: &Path, shown: &Shown) -> Result<()> {
    let json = serde_json::to_vec(shown).map_err(|error| Error::format(path, error))?;
    files::overwrite(&mut files::open_private(path)?, &json).map_err(Error::io(path))
}
