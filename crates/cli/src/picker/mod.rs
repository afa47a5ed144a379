//! The interactive picker. It draws on stderr, so that stdout holds only what was picked.
//!
//! `state` is what is shown, `keys` changes it, `view` draws it, and `jobs` does all the reading on other threads.

mod jobs;
mod keys;
mod matching;
mod pane;
mod screen;
mod state;
mod view;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use ratatui::crossterm::event;
use token_optimizer::{Budget, SessionKey, Sessions};

use jobs::Jobs;
use keys::Step;
use screen::Screen;
pub use state::Picker;

/// How long the first frame waits for the first sessions, so that it is not an empty one that flickers past.
const FIRST_FRAME: Duration = Duration::from_millis(30);
/// How long to wait for a key while a job may report, and while none can.
const BUSY: Duration = Duration::from_millis(8);
const IDLE: Duration = Duration::from_secs(60);

/// What to do with a brief.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Start(&'static str),
    Print,
}

pub enum Target {
    Lean(Action),
    /// The session's own runtime, with its whole history.
    Native,
}

pub struct Choice {
    pub session: SessionKey,
    pub target: Target,
}

/// Runs until the user chooses or gives up. The terminal is restored by then.
pub fn run(mut picker: Picker, sessions: &Arc<Sessions>, budget: Budget) -> io::Result<Option<Choice>> {
    let mut jobs = Jobs::start(sessions, picker.scope(), budget);
    let mut screen = Screen::open()?;
    let coloured = sessions.env().var("NO_COLOR").is_none();
    jobs.reports.recv_timeout(FIRST_FRAME).into_iter().for_each(|report| picker.take(report));
    let mut stale = true;
    loop {
        for report in jobs.reports.try_iter() {
            picker.take(report);
            stale = true;
        }
        jobs.search(picker.wanted_search());
        jobs.preview(picker.wanted_preview());
        if std::mem::take(&mut stale) {
            screen.terminal.draw(|frame| view::draw(frame, &mut picker, coloured))?;
        }
        let mut patience = if picker.is_waiting() { BUSY } else { IDLE };
        while event::poll(patience)? {
            match keys::handle(&mut picker, event::read()?) {
                Step::Stay => (stale, patience) = (true, Duration::ZERO),
                Step::Leave(choice) => return Ok(choice),
            }
        }
    }
}
