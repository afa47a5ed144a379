//! What the session did to the project: files, commits and pull requests.

use super::{Distiller, Entry, inherit, push_bounded};
use crate::redact::{clean, clean_line};
use crate::repo::paths;
use crate::shell::{Effect, Script};
use crate::{Break, ChangedFile, Commit, Outcome, Output, Skill};

const MAX_FILES: usize = 2000;
const MAX_COMMITS: usize = 100;
const MAX_LINKS: usize = 8;
const MAX_PLANNING_FILES: usize = 8;

impl Distiller<'_> {
    pub(super) fn ran(&mut self, script: &Script, outcome: Outcome, output: Output<'_>) {
        if script.steps.is_empty() {
            return;
        }
        let output = output.text();
        let mut printed = output.lines().filter_map(printed_commit);
        let last_check = script.steps.iter().rposition(|step| matches!(step.effect, Effect::Check { .. }));
        for (at, step) in script.steps.iter().enumerate() {
            let landed = || step.landed(outcome, &output);
            match &step.effect {
                Effect::Write(path) if landed() => self.change(path, false),
                Effect::Remove(path) if landed() => self.change(path, true),
                Effect::Restore(path) if landed() => self.restore(path),
                Effect::Check { .. } if Some(at) == last_check => self.checked(script, outcome, &output),
                Effect::Commit { subject, amend, quiet } => {
                    let silent = || {
                        subject
                            .clone()
                            .filter(|_| outcome == Outcome::Succeeded && (!step.masked || *quiet) && landed())
                    };
                    if let Some((hash, branch, subject)) = printed.next().or_else(|| Some((None, None, silent()?))) {
                        self.commit(
                            Commit { hash, branch, subject, turn: self.fold.state.turns, pushed: false },
                            *amend,
                        );
                    }
                }
                Effect::Switch(branch) if landed() && !self.in_subagent => {
                    self.fold.state.branch = Some(branch.clone())
                }
                Effect::Push if landed() => {
                    let state = &mut self.fold.state;
                    let on_branch = |commit: &&mut Commit| {
                        commit.branch.is_none() || state.branch.is_none() || commit.branch == state.branch
                    };
                    state.commits.iter_mut().filter(on_branch).for_each(|commit| commit.pushed = true);
                }
                Effect::Publish => {
                    output.lines().map(str::trim).filter(|line| is_published(line)).for_each(|url| self.add_link(url))
                }
                Effect::Brief => {
                    inherit::without_our_blocks(&output).1.into_iter().for_each(|brief| self.inherit(brief))
                }
                _ => {}
            }
        }
    }

    pub(super) fn change(&mut self, path: &str, removed: bool) {
        self.note_planning_file(path);
        self.fold.calls.note_edit(path);
        if !is_scratch(path, &self.fold.place.resolve("")) {
            self.fold.checks.note_edit(path);
        }
        let (turn, at, files) = (self.fold.state.turns, self.fold.now, &mut self.fold.state.files);
        let known = files.iter().rposition(|file| file.path == path).map(|known| &mut files[known]);
        if known.as_ref().is_none_or(|file| file.turn != turn) {
            self.tap.entry(turn, Entry::Changed, path);
        }
        if let Some(file) = known {
            (file.turn, file.at, file.edits, file.removed) = (turn, at, file.edits + 1, removed);
            return;
        }
        if files.len() >= MAX_FILES {
            files.remove(0);
        }
        files.push(ChangedFile { path: path.to_owned(), turn, at, edits: 1, removed });
    }

    /// A change that was put back before any commit could hold it never happened.
    fn restore(&mut self, path: &str) {
        if self.fold.state.commits.is_empty() {
            self.fold.state.files.retain(|file| file.path != path);
        }
    }

    fn commit(&mut self, mut commit: Commit, amends: bool) {
        let state = &mut self.fold.state;
        if amends {
            state.commits.pop();
        }
        if commit.branch.is_some() && !self.in_subagent {
            state.branch.clone_from(&commit.branch);
        }
        commit.branch = commit.branch.or_else(|| state.branch.clone());
        push_bounded(&mut state.commits, commit, MAX_COMMITS);
        self.fold.since_prompt = self.fold.since_prompt.max(Some(Break::Commit));
    }

    pub(super) fn add_link(&mut self, url: &str) {
        push_bounded(&mut self.fold.state.links, clean_line(url, 200), MAX_LINKS);
    }

    pub(super) fn use_skill(&mut self, name: String) {
        self.fold.state.skill = Some(Skill { name, turn: self.fold.state.turns });
    }

    pub(super) fn note_planning_file(&mut self, path: &str) {
        let lower = path.to_ascii_lowercase();
        let Some(stem) = lower.strip_suffix(".md") else { return };
        let telling = ["plan", "plans", "planning", "spec", "specs", "roadmap", "prd", "todo", "tasks", "design"];
        if stem.rsplit('/').take(3).flat_map(|part| part.split(['-', '_', '.'])).any(|word| telling.contains(&word)) {
            push_bounded(&mut self.fold.state.planning_files, path.to_owned(), MAX_PLANNING_FILES);
        }
    }

    /// The user cleared the conversation and began another: what was open in the old one is not this one's to finish.
    pub(super) fn start_over(&mut self) {
        self.fold.state.todos.clear();
        self.fold.todo_ids.clear();
        self.fold.state.skill = None;
        self.fold.checks = super::checks::Ledger::default();
        self.fold.place.start_over();
    }
}

/// The hash, branch and subject in git's `[branch (root-commit) 9c1d2e4] Subject`.
fn printed_commit(line: &str) -> Option<(Option<String>, Option<String>, String)> {
    let (place, subject) = line.strip_prefix('[')?.split_once("] ")?;
    let (branch, hash) = place
        .rsplit_once(' ')
        .filter(|(_, hash)| (7..=40).contains(&hash.len()) && hash.bytes().all(|b| b.is_ascii_hexdigit()))?;
    let branch = branch.split(' ').next().filter(|_| !branch.starts_with("detached HEAD"));
    Some((Some(hash.to_owned()), branch.map(|branch| clean(branch).into_owned()), clean_line(subject, 120)))
}

fn is_published(line: &str) -> bool {
    line.starts_with("http")
        && !line.contains(' ')
        && line.rsplit('/').next().is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Notes and temporary files: changing one does not put an earlier check in doubt.
fn is_scratch(path: &str, folder: &str) -> bool {
    let temporary = ["/tmp/", "/private/tmp/", "/var/folders/"].iter().any(|start| path.starts_with(start));
    path.ends_with(".log") || (temporary && paths::inside(folder, path).is_none())
}
