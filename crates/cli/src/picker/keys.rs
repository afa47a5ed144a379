//! What each key does.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::state::{Pane, Picker};
use super::{Action, Choice, Target};

/// The most characters in the search field.
const MAX_WORDS: usize = 200;

pub const HELP: [(&str, &str); 11] = [
    ("Type", "search titles, projects, branches, ids and all that was said"),
    ("↑ ↓", "move (also ^P ^N); Home and End go to the first and the last"),
    ("Enter", "start a new session from the brief, or print it"),
    ("Tab", "choose the runtime that Enter starts"),
    ("^R", "resume natively, with the whole history"),
    ("^O", "print the brief"),
    ("^F", "only this session's project, or every project"),
    ("^T", "only one runtime's sessions, each in turn"),
    ("PgUp PgDn", "scroll the brief"),
    ("^W ^U", "erase a word, or the whole search"),
    ("^E", "show what could not be read"),
];

pub enum Step {
    Stay,
    Leave(Option<Choice>),
}

pub fn handle(picker: &mut Picker, event: Event) -> Step {
    match event {
        // Windows also reports a key's release.
        Event::Key(key) if key.kind != KeyEventKind::Release => return press(picker, key),
        Event::Paste(text) => picker.set_words(typed(&format!("{}{text}", picker.words))),
        _ => {}
    }
    Step::Stay
}

/// `text` as the search field holds it.
pub fn typed(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(MAX_WORDS).collect()
}

fn press(picker: &mut Picker, key: KeyEvent) -> Step {
    // Windows reports AltGr, which types characters, as Control with Alt.
    let control = key.modifiers.contains(KeyModifiers::CONTROL) && !key.modifiers.contains(KeyModifiers::ALT);
    let page = picker.pane_height.saturating_sub(1).max(1);
    match (key.code, control) {
        (KeyCode::Esc, _) if picker.pane != Pane::Brief => picker.toggle_pane(Pane::Brief),
        (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd' | 'g'), true) => return Step::Leave(None),
        (KeyCode::Enter, _) => return choose(picker, Target::Lean(picker.action())),
        (KeyCode::Char('o'), true) => return choose(picker, Target::Lean(Action::Print)),
        (KeyCode::Char('r'), true) => return choose(picker, Target::Native),
        (KeyCode::Tab, _) => picker.step_action(1),
        (KeyCode::BackTab, _) => picker.step_action(-1),
        (KeyCode::Up, _) | (KeyCode::Char('p'), true) => picker.move_by(-1),
        (KeyCode::Down, _) | (KeyCode::Char('n'), true) => picker.move_by(1),
        (KeyCode::Home, _) => picker.move_by(isize::MIN),
        (KeyCode::End, _) => picker.move_by(isize::MAX),
        (KeyCode::PageUp, _) => picker.scroll = picker.scroll.saturating_sub(page),
        (KeyCode::PageDown, _) => picker.scroll += page,
        (KeyCode::Char('f'), true) => picker.toggle_project(),
        (KeyCode::Char('t'), true) => picker.next_runtime(),
        (KeyCode::Char('e'), true) => picker.toggle_pane(Pane::Problems),
        (KeyCode::F(1), _) => picker.toggle_pane(Pane::Keys),
        (KeyCode::Char('?'), false) if picker.words.is_empty() => picker.toggle_pane(Pane::Keys),
        (KeyCode::Char('u'), true) => picker.set_words(String::new()),
        (KeyCode::Char('w'), true) => {
            picker.set_words(picker.words.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).to_owned());
        }
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => {
            let mut words = picker.words.clone();
            words.pop();
            picker.set_words(words);
        }
        (KeyCode::Char(c), false) => picker.set_words(typed(&format!("{}{c}", picker.words))),
        _ => {}
    }
    Step::Stay
}

fn choose(picker: &Picker, target: Target) -> Step {
    picker
        .selected()
        .map_or(Step::Stay, |row| Step::Leave(Some(Choice { session: row.candidate.session.clone(), target })))
}
