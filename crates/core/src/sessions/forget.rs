//! Erasing what we hold. The runtimes' own stores are never touched.

use foldhash::HashSet;
use memchr::memmem;

use super::{Found, Query, Scope, Sessions};
use crate::recall::Index;
use crate::repo::Project;
use crate::store::Forgotten;
use crate::{Candidate, Result, SessionKey, files};

const EVERYTHING: Query = Query { scope: Scope::All, days: None, limit: usize::MAX, only_real: false };

impl Sessions {
    /// Erases sessions, and mere copies of them, from checkpoints, the index and the logs. No later scan brings them back.
    pub fn forget(&self, sessions: &[SessionKey]) -> Result<()> {
        self.callers()?;
        let mut all = sessions.to_vec();
        all.extend(self.copies_of(sessions)?);
        self.erase(&all)
    }

    /// A list shows a session once, so a copy that was left behind would take its place.
    fn copies_of(&self, sessions: &[SessionKey]) -> Result<Vec<SessionKey>> {
        let catalog = self.catalog(|_| true)?;
        let named = catalog.entries.iter().filter(|entry| sessions.contains(&entry.key));
        let named: Vec<Candidate> =
            named.filter_map(|entry| Some(Candidate::new(entry.key.clone(), &self.state_of(entry).ok()?))).collect();
        let is_copy = |found: &Candidate| {
            let copies = |one: &Candidate| found.is_copy_of(one) || found.original() == Some(&one.session.session_id);
            !sessions.contains(&found.session) && named.iter().any(copies)
        };
        let projects: HashSet<Project> = named.iter().map(Candidate::project).collect();
        let around = projects.iter().flat_map(|project| self.newest(&catalog, Some(project), &EVERYTHING, None).items);
        Ok(around.filter(is_copy).map(|found| found.session).collect())
    }

    /// Every session that forgetting `project` would erase: of any age, copies and excluded folders too.
    pub fn sessions_of(&self, project: &Project) -> Result<Found<Candidate>> {
        self.callers()?;
        let catalog = self.catalog(|runtime| self.selects(runtime))?;
        let found = self.newest(&catalog, Some(project), &EVERYTHING, None);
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
        // The marks come first, so that a hook running now does not save a session again.
        sessions.iter().try_for_each(|session| forgotten.add(session))?;
        Index::erase(self, sessions)?;
        let mentions =
            |bytes: &[u8]| sessions.iter().any(|session| memmem::find(bytes, session.session_id.as_bytes()).is_some());
        for journal in [self.telemetry(), self.faults()] {
            journal.retain(|line| !mentions(line))?;
        }
        self.erase_memories(sessions)?;
        self.erase_from_notes(sessions)?;
        self.erase_from_lists(sessions)?;
        // The checkpoints go last: while one is left, the next listing knows to finish this.
        sessions.iter().try_for_each(|session| checkpoints.remove(session))
    }
}
