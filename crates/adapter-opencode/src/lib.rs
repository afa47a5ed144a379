//! OpenCode for `token-optimizer`: its session store, hooks and command line.

mod handoff;

use std::path::PathBuf;

use token_optimizer_core::Environment;

/// The OpenCode adapter.
#[derive(Debug, Clone)]
pub struct OpenCode {
    env: Environment,
    root: PathBuf,
}

impl OpenCode {
    /// The adapter for the store that OpenCode itself would use in `env`.
    pub fn new(env: &Environment) -> Self {
        let root = env.path_var("XDG_DATA_HOME").unwrap_or_else(|| env.home().join(".local/share")).join("opencode");
        Self { env: env.clone(), root }
    }
}
