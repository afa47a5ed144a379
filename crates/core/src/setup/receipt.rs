//! What an uninstall cannot tell from the files: which of them, and which folders, were not there before.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Environment, Error, Result, files};

/// How a file was before we wrote to it. It holds none of the user's settings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Origin {
    /// Whether there was no file.
    pub created: bool,
    /// The empty object that was added to a blank JSON file.
    pub lent: String,
    /// The objects and lists that were empty, each with the space before its closing bracket.
    pub empty: BTreeMap<String, String>,
}

/// One record for all runtimes, since they share parent folders.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Receipt {
    pub files: BTreeMap<PathBuf, Origin>,
    folders: BTreeSet<PathBuf>,
}

impl Receipt {
    /// The receipt. Without one an uninstall still works, and at worst leaves an empty file or folder.
    pub fn load(env: &Environment) -> Self {
        let text = files::read_text(&Self::path(env)).ok().flatten();
        text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    /// Notes the folders that writing `file` is about to create.
    pub fn expect(&mut self, file: &Path) {
        self.folders.extend(file.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Path::to_owned));
    }

    pub fn save(&mut self, env: &Environment) -> Result<()> {
        let path = Self::path(env);
        self.expect(&path);
        files::write_private(&path, &serde_json::to_vec_pretty(self).map_err(|error| Error::format(&path, error))?)
    }

    /// Removes the folders that we made and that are empty again, and with the last file the receipt itself.
    pub fn tidy(mut self, env: &Environment) -> Result<()> {
        if self.files.is_empty() {
            files::remove(&Self::path(env))?;
        }
        // Deepest first. `remove_dir` refuses a folder that holds anything.
        let left = self.folders.iter().rev().filter(|folder| fs::remove_dir(folder).is_err() && folder.exists());
        self.folders = left.cloned().collect();
        if self.files.is_empty() { Ok(()) } else { self.save(env) }
    }

    /// Beside the data folder rather than in it, because that one may be synchronised to other machines.
    fn path(env: &Environment) -> PathBuf {
        env.data_dir().with_file_name("setup.json")
    }
}
