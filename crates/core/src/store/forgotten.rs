//! The sessions that were forgotten: an empty file each, named by a hash, so that the list itself tells nothing.

use std::path::PathBuf;

use foldhash::HashSet;

use super::opaque_name;
use crate::source::entries;
use crate::{Environment, Result, SessionKey, files};

pub(crate) struct Forgotten {
    folder: PathBuf,
    machine: String,
    names: HashSet<String>,
}

impl Forgotten {
    /// Fails when the list cannot be read, since going on without it would bring forgotten sessions back.
    pub fn load(env: &Environment) -> Result<Self> {
        let (folder, mut problems) = (env.data_dir().join("forgotten"), Vec::new());
        let found = entries(&folder, &mut problems);
        let names =
            found.iter().filter_map(|entry| Some(entry.file_name().to_str()?.split('.').next()?.to_owned())).collect();
        problems.pop().map_or(Ok(Self { folder, machine: env.machine_tag(), names }), Err)
    }

    pub fn has(&self, session: &SessionKey) -> bool {
        !self.names.is_empty() && self.names.contains(&opaque_name(session))
    }

    pub fn add(&self, session: &SessionKey) -> Result<()> {
        files::open_private(&self.folder.join(format!("{}.{}", opaque_name(session), self.machine))).map(drop)
    }
}
