//! The model, the three traits and every decision of `token-optimizer`.
//!
//! Programs embed the `token-optimizer` crate, which re-exports this one with the adapters.
//!
//! An adapter turns a runtime's store into [`Event`]s, `distill` folds them into a [`WorkState`], and `brief`
//! writes that out. `store` keeps states as checkpoints, `recall` indexes them, and `hooks` decides when a
//! runtime is told what. [`Sessions`] is the way in to all of it.

mod boot;
mod brief;
mod checkpoint;
pub mod conformance;
mod distill;
mod doctor;
mod environment;
mod error;
pub mod files;
mod handoff;
mod hooks;
mod model;
mod note;
mod pause;
mod process;
mod prose;
mod recall;
pub mod redact;
pub mod repo;
mod script;
mod session_log;
mod sessions;
mod settings;
pub mod setup;
mod shell;
pub mod source;
mod store;
pub mod text;

pub use boot::Boot;
pub use brief::Budget;
pub use checkpoint::{Checkpoint, Trigger};
pub use doctor::{Diagnosis, RuntimeReport};
pub use environment::Environment;
pub use error::{Error, Result};
pub use handoff::{Audience, Caller, Handoff, HookCall, HookEvent, HookReply, Launch, StartSource, dialect};
pub use hooks::{Fault, Injection, MAX_HOOK_INPUT, Quality, Switch};
pub use model::*;
pub use note::{Changed, Claim, Claimed, Holder, Note, Probe, Supply, Work};
pub use pause::{Change, Disagreement, Pause, PauseNote, PauseReport, Phrase, Resume, Resumed, Unreadable, Verified};
pub use recall::{Evidence, Highlighter, Indexed, Intent, Match};
pub use repo::Project;
pub use session_log::{Cursor, Listing, SessionLog, SessionRef, Sink};
pub use sessions::{
    Adapter, Brief, Candidate, CheckpointInfo, CheckpointStats, Found, Line, Progress, Query, Scope, Sessions, Voice,
};
pub use sessions::{DamagedLine, Exported, Exporting, Imported, MAX_IMPORT_LINE};
pub use settings::Settings;
pub use store::{FORMAT_VERSION, Saved};
