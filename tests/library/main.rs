//! What the library does, on scratch home folders.

mod boot;
mod handoffs;
mod listing;
mod notes;
mod support;
