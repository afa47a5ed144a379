//! Readers that adapters share: JSON Lines, lazy JSON, read-only SQLite, folders and patch headers.

mod json;
mod lines;
mod skim;
pub mod sqlite;

use std::fs::{self, DirEntry};
use std::path::Path;

pub use json::{Raw, Text, parse, records};
pub use lines::{Line, Lines, MAX_LINE, Position, tail};

use crate::{Error, files};

/// A 64-bit hash that is the same on every machine and in every release.
pub fn hash(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

/// The entries of a folder. One that does not exist is empty; one that cannot be read is added to `problems`.
pub fn entries(folder: &Path, problems: &mut Vec<Error>) -> Vec<DirEntry> {
    match fs::read_dir(folder).and_then(Iterator::collect) {
        Ok(entries) => entries,
        Err(error) => {
            problems.extend((!files::is_absent(&error)).then(|| Error::io(folder)(error)));
            Vec::new()
        }
    }
}

/// The files that a `*** Begin Patch` text adds, updates, deletes or moves, a move under both names.
pub fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    const HEADERS: [&str; 4] = ["Add File:", "Update File:", "Delete File:", "Move to:"];
    patch.lines().filter_map(|line| {
        let header = line.strip_prefix("*** ")?;
        HEADERS.iter().find_map(|kind| header.strip_prefix(kind)).map(str::trim)
    })
}
