//! The vocabulary that adapters and core share.

mod event;
mod paused;
mod state;

pub use event::{Action, Event, Outcome, Output, Speaker, Todo, TodoStatus};
pub use paused::{Blocker, Decision, Paused, Question, Uncommitted};
pub use state::{
    Break, ChangedFile, Check, Commit, Company, ContextUse, Ending, Lineage, Passage, PassageKind, SessionKey, Skill,
    Verdict, WorkState,
};
