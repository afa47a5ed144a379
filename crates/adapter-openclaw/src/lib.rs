//! OpenClaw for `token-optimizer`: its session store, hooks and command line.

mod handoff;

use std::path::PathBuf;

use token_optimizer_core::Environment;

/// The OpenClaw adapter.
#[derive(Debug, Clone)]
pub struct OpenClaw {
    env: Environment,
    root: PathBuf,
}

impl OpenClaw {
    /// The adapter for the store that OpenClaw itself would use in `env`.
    pub fn new(env: &Environment) -> Self {
        let root = env.path_var("OPENCLAW_STATE_DIR").unwrap_or_else(|| {
            let home = env.path_var("OPENCLAW_HOME").unwrap_or_else(|| env.home().to_owned());
            let (current, former) = (home.join(".openclaw"), home.join(".clawdbot"));
            if !current.exists() && former.exists() { former } else { current }
        });
        Self { env: env.clone(), root }
    }
}
