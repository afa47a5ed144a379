//! Writes a Claude Code transcript. Every call appends to the file at once, a second after the one before.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use token_optimizer::SessionKey;

use super::{merged, set_modified};

pub struct Transcript {
    pub id: String,
    pub path: PathBuf,
    pub cwd: PathBuf,
    /// The time of the last row, and of the file.
    pub time: Timestamp,
    /// The row that the next one hangs off. Setting an earlier one rewinds.
    pub parent: Option<String>,
    branch: String,
    tokens: u64,
    rows: usize,
}

impl Transcript {
    /// The size at which the runtime compacts the context of the model that these transcripts name.
    pub const COMPACTS_AT: u64 = 167_000;

    pub(super) fn new(store: &Path, id: &str, cwd: &Path, time: Timestamp) -> Self {
        let project = cwd.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let path = store.join("projects").join(project).join(format!("{id}.jsonl"));
        let (id, cwd, branch) = (id.to_owned(), cwd.to_owned(), "main".to_owned());
        Self { id, path, cwd, time, parent: None, branch, tokens: 0, rows: 0 }
    }

    pub fn key(&self) -> SessionKey {
        SessionKey::new("claude", &self.id)
    }

    pub fn at(&mut self, time: Timestamp) -> &mut Self {
        self.time = time;
        self
    }

    pub fn branch(&mut self, name: &str) -> &mut Self {
        self.branch = name.to_owned();
        self
    }

    /// The size of the context that responses report from now on.
    pub fn usage(&mut self, tokens: u64) -> &mut Self {
        self.tokens = tokens;
        self
    }

    pub fn prompt(&mut self, text: &str) -> &mut Self {
        self.row(json!({"type": "user", "message": {"role": "user", "content": text}}))
    }

    /// A reply that ends the turn.
    pub fn reply(&mut self, text: &str) -> &mut Self {
        self.response(json!({"type": "text", "text": text}), "end_turn")
    }

    /// A whole turn of real work: a prompt, an edit and a reply.
    pub fn work(&mut self, prompt: &str, file: &str, reply: &str) -> &mut Self {
        self.prompt(prompt).edit(file).reply(reply)
    }

    /// An edit that landed, of a file relative to the session's folder. The file itself is not touched.
    pub fn edit(&mut self, file: &str) -> &mut Self {
        let input = json!({"file_path": self.cwd.join(file), "old_string": "a", "new_string": "b"});
        self.tool("Edit", input, "The file has been updated.", false)
    }

    pub fn run(&mut self, command: &str, exit_code: i32, output: &str) -> &mut Self {
        let status = if exit_code == 0 { String::new() } else { format!("Exit code {exit_code}\n") };
        self.tool("Bash", json!({"command": command}), &(status + output), exit_code != 0)
    }

    /// Texts, each with `pending`, `in_progress` or `completed`.
    pub fn todos(&mut self, todos: &[(&str, &str)]) -> &mut Self {
        let todos: Vec<_> = todos.iter().map(|(text, status)| json!({"content": text, "status": status})).collect();
        self.tool("TodoWrite", json!({"todos": todos}), "Updated.", false)
    }

    pub fn tool(&mut self, name: &str, input: Value, output: &str, is_error: bool) -> &mut Self {
        let id = self.call(name, input);
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error});
        self.row(json!({"type": "user", "message": {"role": "user", "content": [result]}}))
    }

    /// A call with no result yet. Gives its id.
    pub fn call(&mut self, name: &str, input: Value) -> String {
        let id = format!("toolu_{}", self.rows);
        self.response(json!({"type": "tool_use", "id": id, "name": name, "input": input}), "tool_use");
        id
    }

    pub fn compact(&mut self, summary: &str) -> &mut Self {
        self.row(json!({"type": "system", "subtype": "compact_boundary", "parentUuid": null}))
            .row(json!({"type": "user", "isCompactSummary": true, "message": {"role": "user", "content": summary}}))
    }

    /// Any row, with the fields that all rows share filled in.
    pub fn row(&mut self, fields: Value) -> &mut Self {
        (self.rows, self.time) = (self.rows + 1, self.time + SignedDuration::from_secs(1));
        let uuid = format!("{}-{}", self.id, self.rows);
        let shared = json!({
            "parentUuid": self.parent.replace(uuid.clone()), "uuid": uuid, "isSidechain": false, "sessionId": self.id,
            "cwd": self.cwd, "gitBranch": self.branch, "version": "2.1.0", "timestamp": self.time
        });
        self.append(format!("{}\n", merged(shared, fields)))
    }

    pub fn append(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        fs::create_dir_all(self.path.parent().unwrap()).unwrap();
        fs::File::options().create(true).append(true).open(&self.path).unwrap().write_all(bytes.as_ref()).unwrap();
        set_modified(&self.path, self.time);
        self
    }

    /// What Claude Code would send to a hook of this session, with `fields` added.
    pub fn hook(&self, event: &str, fields: Value) -> Value {
        let shared =
            json!({"hook_event_name": event, "session_id": self.id, "transcript_path": self.path, "cwd": self.cwd});
        merged(shared, fields)
    }

    pub fn on_start(&self, source: &str) -> Value {
        self.hook("SessionStart", json!({"source": source}))
    }

    pub fn on_prompt(&self, prompt: &str) -> Value {
        self.hook("UserPromptSubmit", json!({"prompt": prompt}))
    }

    pub fn on_stop(&self) -> Value {
        self.hook("Stop", json!({}))
    }

    fn response(&mut self, block: Value, stop_reason: &str) -> &mut Self {
        let message = json!({
            "role": "assistant", "model": "claude-sonnet-4-5", "content": [block], "stop_reason": stop_reason,
            "usage": {"input_tokens": self.tokens, "output_tokens": 0}
        });
        self.row(json!({"type": "assistant", "message": message}))
    }
}
