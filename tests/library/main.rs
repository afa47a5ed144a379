//! What the library does, on scratch home folders.

mod listing;
mod support;
