//! Listing, searching and briefing, each on its own thread, so that no key waits for a disk.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use token_optimizer::{Brief, Budget, Candidate, Found, Match, Query, Result, Scope, SessionKey, Sessions};

/// The first list is one screenful, which is quick however large the stores are.
const FIRST_SESSIONS: usize = 24;
const NEXT_SESSIONS: usize = 250;
const MAX_MATCHES: usize = 100;
/// A main thread's, which is what the library is tested on.
const STACK: usize = 8 << 20;

/// A search of what was said in sessions.
#[derive(Clone, PartialEq, Eq)]
pub struct Search {
    pub words: String,
    pub scope: Scope,
    pub runtime: Option<&'static str>,
}

pub enum Report {
    Listed { found: Result<Found<Candidate>>, is_last: bool },
    Indexing { done: usize, total: usize },
    Searched(Search, Result<Found<Match>>),
    Briefed(SessionKey, Box<Result<Brief>>),
}

pub struct Jobs {
    pub reports: Receiver<Report>,
    searches: Worker<Search>,
    previews: Worker<SessionKey>,
}

impl Jobs {
    /// Starts listing: the newest sessions in `scope`, then more and more of all of them.
    pub fn start(sessions: &Arc<Sessions>, scope: Scope, budget: Budget) -> Self {
        let (reporter, reports) = mpsc::channel();
        let share = || (Arc::clone(sessions), reporter.clone());
        let (sessions, sender) = share();
        spawn(move || {
            for (scope, limit) in [(scope, FIRST_SESSIONS), (Scope::All, NEXT_SESSIONS), (Scope::All, usize::MAX)] {
                let found = sessions.list(&query(scope, limit));
                let _ = sender.send(Report::Listed { found, is_last: limit == usize::MAX });
            }
        });
        let (sessions, sender) = share();
        let searches = Worker::start(move |search: Search| {
            let mut settings = sessions.settings().clone();
            settings.runtime = search.runtime.map(str::to_owned).or(settings.runtime);
            let progress = |done, total| drop(sender.send(Report::Indexing { done, total }));
            let selected = token_optimizer::open_with(sessions.env().clone(), settings);
            let found = selected.search(&search.words, &query(search.scope.clone(), MAX_MATCHES), &progress);
            let _ = sender.send(Report::Searched(search, found));
        });
        let (sessions, sender) = share();
        let previews = Worker::start(move |session: SessionKey| {
            let brief = sessions.open(&session).map(|point| sessions.brief(point.as_ref(), budget));
            let _ = sender.send(Report::Briefed(session, Box::new(brief)));
        });
        Self { reports, searches, previews }
    }

    pub fn search(&mut self, search: Option<Search>) {
        self.searches.ask(search);
    }

    pub fn preview(&mut self, session: Option<SessionKey>) {
        self.previews.ask(session);
    }
}

fn query(scope: Scope, limit: usize) -> Query {
    Query { scope, days: None, limit, only_real: false }
}

/// Nothing waits for these threads: all that they write is a cache that survives being cut off.
fn spawn(work: impl FnOnce() + Send + 'static) {
    thread::Builder::new().stack_size(STACK).spawn(work).expect("a thread can be started");
}

/// A thread that answers only the latest request, since the user has moved on from the others.
struct Worker<T> {
    requests: Sender<T>,
    asked: Option<T>,
}

impl<T: Clone + PartialEq + Send + 'static> Worker<T> {
    fn start(work: impl Fn(T) + Send + 'static) -> Self {
        let (requests, queue) = mpsc::channel();
        spawn(move || queue.iter().for_each(|first| work(queue.try_iter().last().unwrap_or(first))));
        Self { requests, asked: None }
    }

    fn ask(&mut self, wanted: Option<T>) {
        if wanted != self.asked {
            self.asked = wanted.clone();
            wanted.into_iter().for_each(|request| drop(self.requests.send(request)));
        }
    }
}
