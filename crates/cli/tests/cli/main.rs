//! What the real binary does, in a cleared environment.

mod completions;
mod launch;
mod loops;
mod mcp;
mod picker;
mod sample;
mod support;
mod usage;
