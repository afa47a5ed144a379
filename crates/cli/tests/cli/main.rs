//! What the real binary does, in a cleared environment.

mod support;
mod usage;
