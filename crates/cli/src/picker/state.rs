//! What the picker knows and shows.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use token_optimizer::{Brief, Candidate, Error, Found, Match, Project, Result, Scope, SessionKey, Sessions};

use super::Action;
use super::jobs::{Report, Search};
use super::matching::{Needle, Rank};
use crate::{output, table};

pub struct Row {
    pub candidate: Candidate,
    pub project: Project,
    pub project_name: String,
    /// What typing is matched against. It begins with the title and the project's name.
    pub haystack: String,
}

/// What the lower or right pane holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pane {
    Brief,
    Problems,
    Keys,
}

pub struct Picker {
    /// What Enter can do, and which of those the user chose.
    pub actions: Vec<Action>,
    pub chosen_action: Option<Action>,
    pub words: String,
    pub runtime: Option<&'static str>,
    /// `Nearest` until the first list has said whether this project has sessions.
    scope: Scope,
    runtimes: Vec<&'static str>,
    rows: HashMap<SessionKey, Row>,
    /// The sessions that pass the filters, best first.
    pub shown: Vec<SessionKey>,
    pub cursor: usize,
    /// Once the user has moved, the cursor stays on its session while results arrive.
    moved: bool,
    /// The first row on the screen, and how far the pane is scrolled.
    pub top: usize,
    pub scroll: usize,
    pub pane_height: usize,
    pub pane: Pane,
    pub is_listing: bool,
    pub indexing: Option<(usize, usize)>,
    searched: Option<(Search, Vec<Match>)>,
    briefed: Option<(SessionKey, Result<Brief>)>,
    pub problems: BTreeSet<String>,
    pub now: Timestamp,
}

impl Picker {
    pub fn new(sessions: &Sessions, words: String, all_projects: bool) -> Self {
        Self {
            actions: vec![Action::Print],
            chosen_action: None,
            words: super::keys::typed(&words),
            runtime: None,
            scope: if all_projects { Scope::All } else { Scope::Nearest },
            runtimes: sessions.selected().map(|adapter| adapter.runtime()).collect(),
            rows: HashMap::new(),
            shown: Vec::new(),
            cursor: 0,
            moved: false,
            top: 0,
            scroll: 0,
            pane_height: 0,
            pane: Pane::Brief,
            is_listing: true,
            indexing: None,
            searched: None,
            briefed: None,
            problems: BTreeSet::new(),
            now: sessions.env().now(),
        }
    }

    pub fn scope(&self) -> Scope {
        self.scope.clone()
    }

    pub fn row(&self, session: &SessionKey) -> &Row {
        &self.rows[session]
    }

    pub fn total(&self) -> usize {
        self.rows.len()
    }

    pub fn selected(&self) -> Option<&Row> {
        self.shown.get(self.cursor).map(|session| self.row(session))
    }

    /// The selected session's brief, once it is written.
    pub fn brief(&self) -> Option<&Result<Brief>> {
        self.briefed
            .as_ref()
            .filter(|(session, _)| self.shown.get(self.cursor) == Some(session))
            .map(|(_, brief)| brief)
    }

    /// The passage for which the search found the selected session.
    pub fn passage(&self) -> Option<&Match> {
        self.matches().iter().find(|found| self.shown.get(self.cursor) == Some(&found.candidate.session))
    }

    /// What Enter does. Unless told, it starts the session's own runtime where that can work.
    pub fn action(&self) -> Action {
        let has_folder = !matches!(self.brief(), Some(Ok(brief)) if brief.folder.is_none());
        let runtime = self.selected().map(|row| row.candidate.session.runtime.as_str()).filter(|_| has_folder);
        let own = self.actions.iter().find(|action| matches!(action, Action::Start(name) if Some(*name) == runtime));
        self.chosen_action.or(own.copied()).unwrap_or(Action::Print)
    }

    pub fn wanted_search(&self) -> Option<Search> {
        self.search().filter(|search| self.searched.as_ref().is_none_or(|(done, _)| done != search))
    }

    pub fn wanted_preview(&self) -> Option<SessionKey> {
        self.shown.get(self.cursor).filter(|_| self.brief().is_none()).cloned()
    }

    pub fn is_waiting(&self) -> bool {
        self.is_listing || self.indexing.is_some() || self.wanted_search().is_some() || self.wanted_preview().is_some()
    }

    pub fn take(&mut self, report: Report) {
        match report {
            Report::Listed { found, is_last } => {
                self.is_listing = !is_last;
                if self.scope == Scope::Nearest {
                    let project = found.as_ref().ok().and_then(|found| found.project.clone());
                    self.scope = project.map_or(Scope::All, Scope::Project);
                }
                let candidates = self.items(found);
                self.add(candidates);
            }
            Report::Searched(search, found) => {
                self.indexing = None;
                let matches = self.items(found);
                let candidates = matches.iter().map(|found| found.candidate.clone()).collect();
                if self.search().as_ref() == Some(&search) {
                    self.searched = Some((search, matches));
                }
                self.add(candidates);
            }
            Report::Indexing { done, total } => self.indexing = Some((done, total)),
            Report::Briefed(session, brief) => self.briefed = Some((session, *brief)),
        }
    }

    pub fn move_by(&mut self, rows: isize) {
        self.cursor = self.cursor.saturating_add_signed(rows).min(self.shown.len().saturating_sub(1));
        (self.moved, self.scroll, self.pane) = (true, 0, Pane::Brief);
    }

    pub fn set_words(&mut self, words: String) {
        (self.words, self.moved, self.scroll, self.pane) = (words, false, 0, Pane::Brief);
        self.filter();
    }

    /// Steps through the runtimes, and then back to all of them.
    pub fn next_runtime(&mut self) {
        let next = self.runtimes.iter().position(|name| Some(*name) == self.runtime).map_or(0, |at| at + 1);
        self.runtime = self.runtimes.get(next).copied();
        self.filter();
    }

    /// Narrows to the selected session's project, or widens to all.
    pub fn toggle_project(&mut self) {
        let narrower = self.selected().filter(|_| self.scope == Scope::All);
        self.scope = narrower.map_or(Scope::All, |row| Scope::Project(row.project.clone()));
        self.moved = true;
        self.filter();
    }

    pub fn step_action(&mut self, steps: isize) {
        let at = self.actions.iter().position(|&action| action == self.action()).unwrap_or(0);
        let next = (at as isize + steps).rem_euclid(self.actions.len() as isize);
        self.chosen_action = Some(self.actions[next as usize]);
    }

    pub fn toggle_pane(&mut self, pane: Pane) {
        (self.pane, self.scroll) = (if self.pane == pane { Pane::Brief } else { pane }, 0);
    }

    /// One letter says too little to be worth building an index for.
    fn search(&self) -> Option<Search> {
        let words = self.words.trim();
        (words.len() > 1 && self.scope != Scope::Nearest).then(|| Search {
            words: words.to_owned(),
            scope: self.scope(),
            runtime: self.runtime,
        })
    }

    fn matches(&self) -> &[Match] {
        self.searched.as_ref().filter(|(done, _)| self.search().as_ref() == Some(done)).map_or(&[], |(_, found)| found)
    }

    /// The results, once what could not be read has been noted.
    fn items<T>(&mut self, found: Result<Found<T>>) -> Vec<T> {
        let (items, problems): (_, Vec<Error>) =
            found.map_or_else(|error| (Vec::new(), vec![error]), |found| (found.items, found.problems));
        self.problems.extend(output::messages(&problems));
        items
    }

    fn add(&mut self, candidates: Vec<Candidate>) {
        // Finding a folder's project asks the file system, and most sessions share a few folders.
        let mut projects = HashMap::new();
        for candidate in candidates {
            if self.rows.contains_key(&candidate.session) {
                continue;
            }
            let (project, project_name) = projects
                .entry((candidate.cwd.clone(), candidate.repository.clone()))
                .or_insert_with(|| (candidate.project(), table::project_name(&candidate)))
                .clone();
            let branch = candidate.branch.as_deref().unwrap_or_default();
            let haystack = format!("{} {project_name} {branch} ", candidate.title);
            self.rows.insert(candidate.session.clone(), Row { candidate, project, project_name, haystack });
        }
        self.filter();
    }

    fn filter(&mut self) {
        let (mut needle, words) = (Needle::new(&self.words), self.words.trim());
        let passes = |row: &&Row| {
            self.runtime.is_none_or(|runtime| runtime == row.candidate.session.runtime)
                && !matches!(&self.scope, Scope::Project(project) if !project.is(&row.project))
        };
        let said: HashMap<_, _> = self.matches().iter().map(|found| &found.candidate.session).zip(0..).collect();
        let rank = |row: &Row| {
            let session = &row.candidate.session;
            let by_id = (words.len() >= 4 && session.session_id.starts_with(words)).then_some(Rank::Exact);
            let ranks = [by_id, needle.rank(&row.haystack), said.get(session).map(|&place| Rank::Said(place))];
            Some((ranks.into_iter().flatten().min()?, Reverse(row.candidate.last_active), session.clone()))
        };
        let mut ranked: Vec<_> = self.rows.values().filter(passes).filter_map(rank).collect();
        ranked.sort_unstable();
        let kept = self.shown.get(self.cursor).filter(|_| self.moved);
        self.cursor = ranked.iter().position(|(_, _, session)| Some(session) == kept).unwrap_or(0);
        self.shown = ranked.into_iter().map(|(_, _, session)| session).collect();
    }
}
