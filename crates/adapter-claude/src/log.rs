//! Claude Code's store as a [`SessionLog`].

use std::path::Path;

use serde::Deserialize;
use token_optimizer_core::source::{Lines, Raw, Text};
use token_optimizer_core::{Cursor, Event, Listing, Result, SessionLog, SessionRef, Sink, Speaker};

use crate::{Claude, store};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    #[serde(borrow, rename = "type")]
    kind: Text<'a>,
    cwd: Option<Text<'a>>,
    timestamp: Option<Text<'a>>,
    message: Option<Message<'a>>,
    #[serde(default)]
    is_meta: bool,
    #[serde(default)]
    is_sidechain: bool,
    #[serde(default)]
    is_compact_summary: bool,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: Raw<'a>,
}

impl SessionLog for Claude {
    fn runtime(&self) -> &'static str {
        "claude"
    }

    fn root(&self) -> &Path {
        &self.root
    }

    fn list(&self) -> Listing {
        store::list(&self.root)
    }

    fn read(&self, session: &SessionRef, from: Option<&Cursor>, sink: &mut dyn Sink) -> Result<Option<Cursor>> {
        if from.is_some() {
            sink.restart();
        }
        let mut lines = Lines::open(&session.path)?;
        while let Some(line) = lines.next_line()? {
            line.records(|row| match row {
                Ok(row) => send(row, sink),
                Err(event) => sink.event(event),
            });
        }
        Ok(None)
    }

    fn find(&self, id: &str, transcript: Option<&Path>) -> Result<Option<SessionRef>> {
        store::find(&self.root, id, transcript)
    }
}

fn send(row: Row<'_>, sink: &mut dyn Sink) {
    let Some(message) = row.message.filter(|_| !(row.is_meta || row.is_sidechain || row.is_compact_summary)) else {
        return;
    };
    if let Some(at) = row.timestamp.and_then(|time| time.parse().ok()) {
        sink.time(at);
    }
    if let Some(cwd) = &row.cwd {
        sink.event(Event::Folder(cwd));
    }
    match (&*row.kind, &*message.content.text()) {
        (_, "") => {}
        ("assistant", text) => sink.event(Event::Reply { text, interim: false }),
        (_, text) if !text.starts_with('<') => sink.event(Event::Prompt { text, speaker: Speaker::User }),
        _ => {}
    }
}
