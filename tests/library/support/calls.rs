//! The same moments in each runtime's hook dialect.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::merged;

pub struct Agent {
    pub runtime: &'static str,
    pub id: String,
    pub cwd: PathBuf,
}

impl Agent {
    pub fn prompt(&self, text: &str) -> Value {
        self.call(["UserPromptSubmit", "chat.message", "before_prompt_build"], json!({"prompt": text}))
    }

    pub fn turn_end(&self) -> Value {
        self.call(["Stop", "session.idle", "agent_end"], json!({}))
    }

    pub fn before_compaction(&self) -> Value {
        self.call(["PreCompact", "experimental.session.compacting", "before_compaction"], json!({}))
    }

    pub fn after_compaction(&self) -> Value {
        let names = ["SessionStart", "experimental.compaction.autocontinue", "after_compaction"];
        self.call(names, json!({"source": "compact"}))
    }

    /// An event by its name in command hooks, in OpenCode and in OpenClaw, where the owner speaks in private.
    pub fn call(&self, [command, opencode, openclaw]: [&str; 3], fields: Value) -> Value {
        let Self { id, cwd, .. } = self;
        match self.runtime {
            "opencode" => merged(json!({"hook": opencode, "sessionID": id, "directory": cwd}), fields),
            "openclaw" => json!({"hook": openclaw, "event": fields, "ctx": {
                "runId": format!("run-{id}"), "sessionId": id, "sessionKey": "agent:main:main", "workspaceDir": cwd,
                "trigger": "user"
            }}),
            _ => merged(json!({"hook_event_name": command, "session_id": id, "cwd": cwd}), fields),
        }
    }
}
