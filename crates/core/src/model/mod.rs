//! The vocabulary that adapters and core share.

mod event;

pub use event::{Action, Event, Outcome, Output, Speaker, Todo, TodoStatus};
