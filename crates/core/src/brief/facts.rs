//! The lines of a brief that rest on evidence rather than on anyone's words.

use super::draft::{Draft, Section};
use super::labels::turn_mark;
use crate::repo::{Fate, NoGit, Since};
use crate::text::{count, shorten, some_of};
use crate::{Check, Commit, Ending, TodoStatus, Verdict, WorkState};

pub(super) fn add(draft: &mut Draft, state: &WorkState, max_chars: usize) {
    warnings(draft, state);
    files(draft, state);
    commits(draft, &state.commits);
    if !state.links.is_empty() {
        let newest: Vec<&String> = state.links.iter().rev().collect();
        draft.line(
            Section::Facts,
            [(1, 12.0), (4, 3.0)].map(|(max, worth)| (format!("Opened: {}", some_of(&newest, max)), worth)),
        );
    }
    checks(draft, state, max_chars);
    todos(draft, state, max_chars);
    status(draft, state, max_chars);
}

fn warnings(draft: &mut Draft, state: &WorkState) {
    let mut warn = |applies: bool, text: String| {
        draft.line(Section::Warning, applies.then(|| (format!("Warning: {text}."), 200.0)))
    };
    warn(
        state.damaged > 0,
        format!("the source was damaged; {} could not be read", count(state.damaged as usize, "record")),
    );
    warn(state.todos_corrupted, "the latest todo list was malformed and could not be read".to_owned());
    warn(state.company.unverified, "senders were not recorded, so some words may not be the owner's".to_owned());
    let strangers = state.company.strangers_turns as usize;
    warn(strangers > 0, format!("other people took part ({} left out)", count(strangers, "turn")));
}

fn files(draft: &mut Draft, state: &WorkState) {
    let mut inside: Vec<_> = state.files_inside().collect();
    let outside = state.files.len() - inside.len();
    inside.sort_by_key(|(_, file)| std::cmp::Reverse((file.turn + 3 > state.turns, file.edits)));
    let names: Vec<String> = inside
        .iter()
        .map(|(name, file)| if file.removed { format!("{name} (removed)") } else { name.clone() })
        .collect();
    let line = |max: usize| match (names.is_empty(), outside) {
        (true, _) => format!("Changed: nothing here, {} outside this folder", count(outside, "file")),
        (false, 0) => format!("Changed: {}", some_of(&names, max)),
        (false, _) => format!("Changed: {}; {outside} outside this folder", some_of(&names, max)),
    };
    if !state.files.is_empty() {
        draft.line(
            Section::Facts,
            [(2, 20.0), (5, 4.0), (10, 2.0), (25, 1.0), (80, 0.8)].map(|(max, worth)| (line(max), worth)),
        );
    }
}

fn commits(draft: &mut Draft, commits: &[Commit]) {
    let Some(last) = commits.last() else { return };
    let line = |max: usize| {
        let shown = commits[commits.len().saturating_sub(max)..].iter().map(|commit| {
            let elsewhere =
                commit.branch.as_ref().filter(|_| commit.branch != last.branch).map(|branch| format!(" (on {branch})"));
            let hash = commit.hash.as_ref().map(|hash| format!("{hash} "));
            format!("{}{}{}", hash.unwrap_or_default(), commit.subject, elsewhere.unwrap_or_default())
        });
        let place = last.branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default();
        let pushed = if commits.iter().rev().take(max).all(|commit| commit.pushed) { " and pushed" } else { "" };
        let more = commits
            .len()
            .checked_sub(max)
            .filter(|&more| more > 0)
            .map(|more| format!("; +{more} earlier"))
            .unwrap_or_default();
        format!("Committed{pushed}{place}: {}{more}", shown.collect::<Vec<_>>().join("; "))
    };
    draft.line(Section::Facts, [(1, 16.0), (3, 5.0), (6, 2.5), (20, 1.0)].map(|(max, worth)| (line(max), worth)));
}

fn checks(draft: &mut Draft, state: &WorkState, max_chars: usize) {
    let line = |check: &Check, max: usize| {
        let (command, evidence) = (shorten(&check.command, max * 2 / 3), shorten(&check.evidence, max));
        let detail = |before: &str, after: &str| {
            if evidence.is_empty() { String::new() } else { format!("{before}{evidence}{after}") }
        };
        let observed = match check.verdict {
            Verdict::Failed => format!("Failing: `{command}`{}", detail(": ", "")),
            Verdict::Passed => format!("Last check: `{command}` passed{}", detail(" (", ")")),
            Verdict::Unknown => format!("Last check: `{command}`, result unknown{}", detail(": ", "")),
        };
        let edits = if check.edited_since { "; edited since, not rerun" } else { "; no edits since" };
        format!("{observed}{edits}{}", turn_mark(check.turn))
    };
    for (newer, check) in (0..state.checks.len()).rev().zip(&state.checks) {
        let worth = if check.verdict == Verdict::Failed { 40.0 / (1 + newer * newer) as f32 } else { 7.0 };
        draft.line(Section::Facts, [(line(check, max_chars.min(110)), worth), (line(check, max_chars), worth / 8.0)]);
    }
}

fn todos(draft: &mut Draft, state: &WorkState, max_chars: usize) {
    let open = state.todos.iter().filter(|todo| todo.status != TodoStatus::Completed);
    let mark = |status| if status == TodoStatus::InProgress { " (started)" } else { "" };
    let open: Vec<String> =
        open.map(|todo| format!("{}{}", shorten(&todo.text, max_chars / 2), mark(todo.status))).collect();
    let (done, all) = (state.todos.len() - open.len(), state.todos.len());
    let line = |max: usize| {
        let more = open
            .len()
            .checked_sub(max)
            .filter(|&more| more > 0)
            .map(|more| format!("; +{more} more"))
            .unwrap_or_default();
        format!("To do ({done} of {all} done): {}{more}", open[..max.min(open.len())].join("; "))
    };
    if !open.is_empty() {
        draft.line(Section::Facts, [(1, 25.0), (4, 12.0), (10, 6.0), (40, 2.0)].map(|(max, worth)| (line(max), worth)));
    } else if all > 0 {
        draft.line(Section::Facts, [(format!("To do: all {all} done"), 3.0)]);
    }
}

fn status(draft: &mut Draft, state: &WorkState, max_chars: usize) {
    let how = match state.ending {
        Ending::Finished => {
            return draft.line(Section::Status, [("Status: the last turn finished.".to_owned(), 10.0)]);
        }
        Ending::Interrupted => "interrupted by the user",
        Ending::Error => "cut off by an error",
        Ending::Limit => "cut off by a usage limit",
        Ending::MidTurn => "the record stops",
    };
    let short = format!("Status: unfinished, {how} in turn {}", state.turns);
    let long = state.ending_detail.as_ref().map(|detail| (format!("{short}: {}", shorten(detail, max_chars / 2)), 6.0));
    draft.line(Section::Status, [(short + ".", 100.0)].into_iter().chain(long));
}

/// What happened in the checkout after the session, or why that is not known.
pub(super) fn since(draft: &mut Draft, since: &Result<Since, NoGit>) {
    let since = match since {
        Ok(since) => since,
        Err(why) => return draft.line(Section::Status, [(format!("Since then: not checked; {why}."), 8.0)]),
    };
    let line = |max: usize| {
        let mut parts: Vec<String> =
            since.switched.iter().map(|(then, now)| format!("now on {now}, not {then}")).collect();
        parts.push(match since.commits.as_slice() {
            [] => "no new commits".to_owned(),
            commits => {
                let newest: Vec<_> = commits.iter().take(max.div_ceil(2)).map(|commit| shorten(commit, 70)).collect();
                format!("{}, latest {}", count(commits.len(), "new commit"), newest.join(", "))
            }
        });
        for (fate, words) in [
            (Fate::Lost, "uncommitted changes LOST"),
            (Fate::Elsewhere, "changes only in a stash or another branch"),
            (Fate::ChangedByOthers, "changed by others"),
            (Fate::Committed, "committed later"),
            (Fate::Uncommitted, "still uncommitted"),
        ] {
            let files = since.with_fate(fate);
            parts.extend((!files.is_empty()).then(|| format!("{words}: {}", some_of(&files, max))));
        }
        format!("Since then: {}.", parts.join("; "))
    };
    draft.line(Section::Status, [(line(1), 30.0), (line(3), 5.0), (line(8), 1.5)]);
}
