//! Turning hints off and on again.

use std::path::PathBuf;

use toml_edit::{Array, DocumentMut, Item, value};

use crate::{Error, Result, SessionKey, Sessions, Settings, files};

/// Where hints can be turned off.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Switch {
    /// In one running session.
    Session(SessionKey),
    /// In a folder and all under it, and about its sessions: the `quiet_folders` setting.
    Folder(PathBuf),
    /// About one runtime's sessions, in the other runtimes: the `hint_sources` setting.
    Source(String),
    /// Everywhere: the `continuity` setting.
    Everywhere,
}

impl Sessions {
    /// Turns hints on or off. All but a session's switch are kept in `config.toml`, whose comments are preserved.
    pub fn switch_hints(&self, switch: &Switch, on: bool) -> Result<()> {
        self.callers()?;
        let with = |mut names: Vec<String>, name: String, present: bool| {
            names.retain(|other| *other != name);
            value(names.into_iter().chain(present.then_some(name)).collect::<Array>())
        };
        match switch {
            Switch::Session(session) => {
                let mut memory = self.memory(session)?;
                memory.silenced = !on;
                memory.save()
            }
            Switch::Folder(folder) => {
                let text = |path: &PathBuf| path.to_string_lossy().into_owned();
                self.configure(
                    "quiet_folders",
                    with(self.settings.quiet_folders.iter().map(text).collect(), text(folder), !on),
                )
            }
            Switch::Source(runtime) => {
                let sources = self
                    .settings
                    .hint_sources
                    .clone()
                    .unwrap_or_else(|| self.runtimes().map(|adapter| adapter.runtime().to_owned()).collect());
                self.configure("hint_sources", with(sources, self.adapter(runtime)?.runtime().to_owned(), on))
            }
            Switch::Everywhere => self.configure("continuity", value(on)),
        }
    }

    fn configure(&self, key: &str, mut item: Item) -> Result<()> {
        let (path, variable) = (Settings::path(&self.env), Settings::variable(key));
        if self.env.var(&variable).is_some() {
            return Err(Error::Input(format!("{variable} is set, and overrides the file; unset it first")));
        }
        let old = files::read_exact_text(&path)?.unwrap_or_default();
        let (mark, text) = old.split_at(old.len() - old.trim_start_matches('\u{feff}').len());
        let mut document: DocumentMut = text.parse().map_err(|error| Error::format(&path, error))?;
        let spelled = document.iter().map(|(own, _)| own.to_owned()).find(|own| Settings::key(own) == key);
        let slot = &mut document[spelled.as_deref().unwrap_or(key)];
        if let (Some(old), Some(new)) = (slot.as_value(), item.as_value_mut()) {
            *new.decor_mut() = old.decor().clone();
        }
        *slot = item;
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let lines: String = document.to_string().lines().flat_map(|line| [line, newline]).collect();
        files::write_users(&path, (mark.to_owned() + &lines).as_bytes())
    }
}
