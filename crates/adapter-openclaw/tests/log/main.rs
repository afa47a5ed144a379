//! The OpenClaw `SessionLog`, on small stores written here and on trimmed recordings.

mod branches;
mod database;
mod files;
mod speakers;
mod subagents;
mod support;
mod tools;
