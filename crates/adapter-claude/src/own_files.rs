//! Plans and memories, which the agent writes with its editing tools but which are no part of the work.

use std::path::Path;

/// Whether `file` is in the plan or memory folders of `root`, or of the root on the machine that wrote the transcript.
pub fn is_plan_or_memory(file: &str, root: &Path) -> bool {
    let file = file.replace('\\', "/");
    let root = root.to_string_lossy().replace('\\', "/");
    let under_root = file.strip_prefix(root.trim_end_matches('/')).and_then(|rest| rest.strip_prefix('/'));
    // A repository can have a `.claude/plans` too, and that one is work.
    let under_a_home = || file.split_once("/.claude/").filter(|(folder, _)| is_home(folder)).map(|(_, rest)| rest);
    let parts: Vec<_> = under_root.or_else(under_a_home).unwrap_or_default().split('/').collect();
    matches!(parts[..], ["plans" | "memory" | "agent-memory", _, ..] | ["projects", _, "memory", _, ..])
}

fn is_home(folder: &str) -> bool {
    let parts: Vec<_> = folder.split('/').collect();
    matches!(parts[..], ["~"] | ["", "root"] | [_, "home" | "Users", _])
}
