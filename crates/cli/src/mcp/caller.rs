//! Which session is calling. One server may outlive a session or serve several, so this is settled for each call.

use jiff::SignedDuration;
use token_optimizer::{Candidate, Ending, Environment, Query, Scope, Sessions, Settings};

use super::{Call, Server};

/// A session that has been silent for longer in the middle of a turn was killed, and is not the one calling.
const SILENCE: SignedDuration = SignedDuration::from_mins(10);

/// How a runtime's MCP client makes its session known.
pub struct Dialect {
    /// The runtime's name, which is part of its client's.
    runtime: &'static str,
    /// The key in a call's `_meta`. OpenCode 1.x sends none.
    meta_key: Option<&'static str>,
    /// The variable by which the library knows the calling agent's session.
    variable: &'static str,
}

static DIALECTS: [Dialect; 3] = [
    Dialect { runtime: "claude", meta_key: None, variable: "CLAUDE_CODE_SESSION_ID" },
    Dialect { runtime: "codex", meta_key: Some("threadId"), variable: "CODEX_THREAD_ID" },
    Dialect { runtime: "opencode", meta_key: Some("ai.opencode/sessionID"), variable: "OPENCODE_SESSION_ID" },
];

/// What a call says about its sender.
pub enum Client {
    Session(&'static Dialect, String),
    Runtime(&'static Dialect),
    Unknown,
}

impl Client {
    pub fn of(call: &Call) -> Self {
        let named = DIALECTS
            .iter()
            .find_map(|dialect| Some(Self::Session(dialect, call.meta.get(dialect.meta_key?)?.as_str()?.to_owned())));
        let name = call.client_info().map(|client| client.name.to_lowercase()).unwrap_or_default();
        let known = DIALECTS.iter().find(|dialect| name.contains(dialect.runtime));
        named.or(known.map(Self::Runtime)).unwrap_or(Self::Unknown)
    }

    /// The sessions as they look from inside the calling one, which the library then never offers.
    pub fn sessions(&self, server: &Server) -> Sessions {
        let own = match self {
            Self::Session(dialect, id) => Some((dialect.variable, id.clone())),
            Self::Runtime(dialect) => running(server, dialect).map(|id| (dialect.variable, id)),
            Self::Unknown => None,
        };
        let env = own.into_iter().fold(server.env.clone(), |env, (variable, id)| env.with_var(variable, id));
        token_optimizer::open_with(env, server.settings.clone())
    }
}

/// A session that calls a tool is in the middle of a turn. Where `variable` names the session that started the
/// server, only one that began later can have taken its place, as after `/clear`.
fn running(server: &Server, Dialect { runtime, variable, .. }: &Dialect) -> Option<String> {
    let (first, now) = (server.env.var(variable), server.env.now());
    let mut found = recent(server.env.clone().with_var(variable, ""), server.settings.clone(), runtime);
    found.retain(|found| found.ending == Ending::MidTurn && now.duration_since(found.last_active) < SILENCE);
    if found.iter().any(|found| Some(found.session.session_id.as_str()) == first) {
        return None;
    }
    let caller = found.into_iter().find(|found| first.is_none() || found.started >= server.started)?;
    Some(caller.session.session_id)
}

fn recent(env: Environment, mut settings: Settings, runtime: &str) -> Vec<Candidate> {
    settings.runtime = Some(runtime.to_owned());
    let sessions = token_optimizer::open_with(env, settings);
    let query = Query { scope: Scope::Project(sessions.project()), days: Some(1), limit: 8, only_real: false };
    sessions.list(&query).map(|found| found.items).unwrap_or_default()
}
