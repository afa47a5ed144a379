//! Installing our hooks, plugins and skill into a runtime, and taking them out again.
//!
//! An adapter declares an [`Installation`]; [`Setup`] works out what that means for the files as they are, and is the
//! only thing that writes them. An edit adds text and changes none, so that removing it gives back the same bytes.

mod apply;
mod binary;
mod hooks;
mod installation;
mod json;
mod plan;
mod receipt;
mod status;
mod toml_file;

use std::path::Path;

pub use binary::{Binary, Shell, find_program};
pub use hooks::{Handler, Hook, Hooks};
pub use installation::{Content, Goal, Installation, Item, NAME, SKILL_NAME};
pub use json::{read_json, strict_json_repair};
pub use plan::{Change, Plan};
pub use status::{Health, Repair, Severity, State, Status};
pub use toml_file::read_toml;

use crate::{Environment, Handoff};

/// The installer for one runtime.
#[derive(Clone)]
pub struct Setup<'a> {
    env: &'a Environment,
    runtime: &'a str,
    handoff: &'a dyn Handoff,
    binary: Binary,
}

impl<'a> Setup<'a> {
    /// An installer that makes the runtime named `runtime` call the program at `binary`.
    pub fn new(env: &'a Environment, runtime: &'a str, handoff: &'a dyn Handoff, binary: &Path) -> Self {
        Self { env, runtime, handoff, binary: Binary::stable(env, binary) }
    }
}
