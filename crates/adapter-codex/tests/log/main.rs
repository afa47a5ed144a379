//! The Codex adapter as a `SessionLog`, on small stores that the tests write.

mod history;
mod messages;
mod scripts;
mod store;
mod subagents;
mod support;
mod tools;
