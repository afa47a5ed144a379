//! A real git repository whose commits have the times that a test gives them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::Timestamp;

pub struct Repo {
    pub top: PathBuf,
    /// The time of the next commit.
    pub time: Timestamp,
    vars: BTreeMap<String, String>,
}

impl Repo {
    pub(super) fn init(top: &Path, vars: BTreeMap<String, String>, time: Timestamp) -> Self {
        let repo = Self { top: top.to_owned(), time, vars };
        repo.git(&["init", "-q"]);
        repo.write("README.md", "# Shop\n").commit("Start");
        repo
    }

    /// Runs git, which must succeed, and gives its output.
    pub fn git(&self, args: &[&str]) -> String {
        let dates =
            ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, format!("@{} +0000", self.time.as_second())));
        let output = Command::new("git")
            .env_clear()
            .envs(&self.vars)
            .envs(dates)
            .current_dir(&self.top)
            .args(args)
            .output()
            .unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub fn write(&self, file: &str, content: &str) -> &Self {
        let path = self.top.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        super::set_modified(&path, self.time);
        self
    }

    /// Commits everything, and gives the short hash.
    pub fn commit(&self, subject: &str) -> String {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", subject]);
        self.git(&["rev-parse", "--short=7", "HEAD"])
    }
}
