//! Adds a runtime from outside the library, and holds it to the conformance checks.
//!
//! Scribe is an imaginary agent. It appends each session to `~/.scribe/<id>.jsonl`, calls hooks with
//! `{"on": …, "session": …}`, and lets its user pin a goal to come back to.
//!
//! ```sh
//! cargo run --example fifth_runtime
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use token_optimizer::conformance::{self, Story};
use token_optimizer::source::{Lines, Raw, Text, entries};
use token_optimizer::{
    Action, Audience, Budget, Checkpoint, Cursor, Environment, Error, Event, Handoff, HookCall, HookEvent, HookReply,
    Launch, Listing, Outcome, Passage, PassageKind, Result, SessionKey, SessionLog, SessionRef, Sink, Speaker, Trigger,
    WorkState, dialect, redact,
};

struct Scribe {
    root: PathBuf,
}

/// One line of a transcript. It is flat and borrowed, and the output stays undecoded until core asks for it.
#[derive(Deserialize)]
struct Record<'a> {
    at: Timestamp,
    kind: &'a str,
    #[serde(borrow)]
    text: Text<'a>,
    exit: Option<i64>,
    output: Option<Raw<'a>>,
}

impl Record<'_> {
    fn event(&self) -> Event<'_> {
        let text = &*self.text;
        let outcome = self.exit.map_or(Outcome::Succeeded, Outcome::of_exit);
        let tool = |action| Event::Tool { action, outcome, output: self.output.into() };
        match self.kind {
            "start" => Event::Folder(text),
            "ask" => Event::Prompt { text, speaker: Speaker::User },
            "say" => Event::Reply { text, interim: false },
            "write" => tool(Action::Edit(vec![text.into()])),
            "run" => tool(Action::Run { command: text, cwd: None }),
            other => Event::Unknown(other),
        }
    }
}

impl SessionLog for Scribe {
    fn runtime(&self) -> &'static str {
        "scribe"
    }

    fn root(&self) -> &Path {
        &self.root
    }

    fn list(&self) -> Listing {
        let mut listing = Listing::default();
        for entry in entries(&self.root, &mut listing.problems) {
            let (path, name) = (entry.path(), entry.file_name());
            let Some(id) = name.to_str().and_then(|name| name.strip_suffix(".jsonl")) else { continue };
            match entry.metadata() {
                Ok(metadata) => listing.sessions.push(SessionRef::of_file(id, path, &metadata)),
                Err(error) => listing.problems.push(Error::io(&path)(error)),
            }
        }
        listing
    }

    fn read(&self, session: &SessionRef, from: Option<&Cursor>, sink: &mut dyn Sink) -> Result<Option<Cursor>> {
        let resumed = from.and_then(Cursor::state).map(|position| Lines::resume(&session.path, position));
        let mut lines = match resumed.transpose()?.flatten() {
            Some(lines) => lines,
            None => {
                sink.restart();
                Lines::open(&session.path)?
            }
        };
        while let Some(line) = lines.next_line()? {
            if !line.finished {
                sink.provisional();
            }
            line.records(|record: Result<Record<'_>, _>| match record {
                Ok(record) => {
                    sink.time(record.at);
                    sink.event(record.event());
                }
                Err(damage) => sink.event(damage),
            });
        }
        Ok(lines.position().and_then(|position| Cursor::new(&position)))
    }
}

impl Handoff for Scribe {
    fn decode(&self, input: &Value) -> Result<Option<HookCall>> {
        let name = dialect::required(input, "/on")?;
        let event = match name {
            "ask" => HookEvent::Prompt { text: dialect::required(input, "/text")?.to_owned(), human: true },
            "done" => HookEvent::TurnEnd { last_reply: None },
            _ => return Ok(None),
        };
        Ok(Some(HookCall {
            cwd: dialect::text(input, "/folder").map(PathBuf::from),
            takes_context: name == "ask",
            ..HookCall::new(event, name, dialect::required(input, "/session")?)
        }))
    }

    fn encode(&self, call: &HookCall, reply: &HookReply) -> Option<String> {
        let context = reply.context.as_ref().filter(|_| call.takes_context && call.audience == Audience::Owner)?;
        Some(json!({"prepend": context}).to_string())
    }

    fn launch(&self, prompt: &str) -> Launch {
        Launch::new("scribe", &["--", prompt])
    }

    fn resume(&self, session: &SessionRef) -> Launch {
        Launch::new("scribe", &["--session", &session.id])
    }
}

/// A kind of checkpoint that only Scribe has: a session's state, under a goal that its user pinned.
struct Pin {
    session: SessionKey,
    state: WorkState,
}

impl Pin {
    fn new(point: &dyn Checkpoint, goal: &str) -> Self {
        let mut state = point.state().clone();
        // Text that does not come through an event has not been redacted yet.
        let text = redact::clean(goal).into_owned();
        state.passages.push(Passage { turn: state.turns, kind: PassageKind::Goal, text, after: None, condensed: None });
        Self { session: point.session().clone(), state }
    }
}

impl Checkpoint for Pin {
    fn session(&self) -> &SessionKey {
        &self.session
    }

    fn state(&self) -> &WorkState {
        &self.state
    }

    fn trigger(&self) -> Trigger {
        Trigger::Milestone("pin".to_owned())
    }
}

const TRANSCRIPT: &str = r#"{"at":"2020-03-01T09:00:00Z","kind":"start","text":"/work/ledger"}
{"at":"2020-03-01T09:00:01Z","kind":"ask","text":"Store invoice totals as integer cents. Never rename a column."}
{"at":"2020-03-01T09:00:20Z","kind":"write","text":"schema.sql"}
{"at":"2020-03-01T09:00:30Z","kind":"write","text":"locked.sql","exit":1}
{"at":"2020-03-01T09:00:40Z","kind":"run","text":"DB_PASSWORD=hunter2-horse pytest","exit":1,"output":"FAILED tests/test_export.py::test_totals"}
{"at":"2020-03-01T09:00:50Z","kind":"say","text":"The schema now holds cents. The export still divides by 100 twice."}
"#;

const STORY: Story<'_> = Story {
    phrases: &["integer cents", "Never rename a column", "test_totals"],
    absent: &["hunter2"],
    changed_files: &["schema.sql"],
    open_todos: &[],
    failures: &["pytest"],
    ending: token_optimizer::Ending::Finished,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let root = home.path().join(".scribe");
    fs::create_dir(&root)?;
    let env = Environment::at(home.path()).with_time("2020-03-01T10:00:00Z".parse()?);
    let sessions = token_optimizer::open_in(env)?.with_adapter(Scribe { root: root.clone() });

    let mut faults = Vec::new();
    for end in 0..=TRANSCRIPT.len() {
        fs::write(root.join("cents.jsonl"), &TRANSCRIPT[..end])?;
        faults.extend(conformance::check_pieces(&sessions, "scribe"));
    }
    let session = sessions.resolve("scribe:cents")?;
    faults.extend(conformance::check(&sessions, "scribe"));
    faults.extend(STORY.check(&sessions, &session));
    if !faults.is_empty() {
        return Err(faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ").into());
    }

    let call = json!({"on": "ask", "session": "next", "folder": "/work/ledger", "text": "continue"});
    let reply = sessions.hook("scribe", call.to_string().as_bytes()).ok_or("the hook offered no session")?;
    println!("A new session that says \"continue\" is told:\n{reply}\n");

    let pin = Pin::new(&*sessions.open(&session)?, "Stop the export from dividing the totals twice.");
    println!("The pinned checkpoint:\n{}", sessions.brief(&pin, Budget::DEFAULT).context);
    Ok(())
}

#[test]
fn scribe_conforms() {
    main().unwrap();
}
