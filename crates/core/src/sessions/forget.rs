//! Erasing what we hold. The runtimes' own stores are never touched.

use memchr::memmem;

use super::{Found, Query, Scope, Sessions};
use crate::recall::Index;
use crate::repo::Project;
use crate::store::Forgotten;
use crate::{Candidate, Result, SessionKey, files};

impl Sessions {
    /// Erases sessions from checkpoints, the index and the logs. No later scan brings them back.
    pub fn forget(&self, sessions: &[SessionKey]) -> Result<()> {
        self.callers()?;
        self.erase(sessions)
    }

    /// Every session that forgetting `project` would erase: of any age, copies and excluded folders too.
    pub fn sessions_of(&self, project: &Project) -> Result<Found<Candidate>> {
        self.callers()?;
        let catalog = self.catalog(|runtime| self.selects(runtime))?;
        let query = Query { scope: Scope::All, days: None, limit: usize::MAX, only_real: false };
        let found = self.newest(&catalog, Some(project), &query, None);
        Ok(Found { problems: catalog.problems.into_iter().chain(found.problems).collect(), ..found })
    }

    /// Erases all that we ever stored, but for `config.toml`.
    pub fn purge(&self) -> Result<()> {
        self.callers()?;
        for folder in [self.env.data_dir(), self.env.cache_dir()] {
            files::remove(&folder)?;
            // This fails, as it should, when the folder above still holds something.
            let _ = folder.parent().filter(|parent| parent.ends_with("token-optimizer")).map(std::fs::remove_dir);
        }
        Ok(())
    }

    pub(crate) fn erase(&self, sessions: &[SessionKey]) -> Result<()> {
        let (forgotten, checkpoints) = (Forgotten::load(&self.env)?, self.checkpoints());
        for session in sessions {
            // The mark comes first, so that a hook running now does not save the session again.
            forgotten.add(session)?;
            checkpoints.remove(session)?;
        }
        Index::erase(self, sessions)?;
        let mentions =
            |bytes: &[u8]| sessions.iter().any(|session| memmem::find(bytes, session.session_id.as_bytes()).is_some());
        for journal in [self.telemetry(), self.faults()] {
            journal.retain(|line| !mentions(line))?;
        }
        self.erase_memories(sessions)?;
        self.erase_from_notes(sessions)?;
        files::remove(&self.env.cache_dir().join("lists"))
    }
}
