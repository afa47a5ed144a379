//! The model, the three traits and every decision of `token-optimizer`.
//!
//! Programs embed the `token-optimizer` crate, which re-exports this one with the adapters.

mod environment;
mod error;
pub mod files;
mod handoff;
mod model;
mod session_log;
pub mod setup;
pub mod source;

pub use environment::Environment;
pub use error::{Error, Result};
pub use handoff::{Audience, Caller, Handoff, HookCall, HookEvent, HookReply, Launch, StartSource, dialect};
pub use model::*;
pub use session_log::{Cursor, Listing, SessionLog, SessionRef, Sink};
