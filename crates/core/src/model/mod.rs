//! The vocabulary that adapters and core share.

mod event;
mod state;

pub use event::{Action, Event, Outcome, Output, Speaker, Todo, TodoStatus};
pub use state::{
    Break, ChangedFile, Check, Commit, Company, ContextUse, Ending, Lineage, Passage, PassageKind, SessionKey, Skill,
    Verdict, WorkState,
};
