//! Results go to stdout and everything else to stderr. Styles are dropped for pipes and under `NO_COLOR`.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use token_optimizer::redact::clean;
use token_optimizer::{Candidate, Error, Progress};

use crate::failure::{Failure, Outcome};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const ACCENT: Style = AnsiColor::Cyan.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const ALARM: Style = AnsiColor::Red.on_default().bold();

const MAX_PROBLEMS: usize = 5;

pub fn line(text: impl Display) -> Outcome {
    Ok(writeln!(anstream::stdout().lock(), "{text}")?)
}

pub fn json(value: &impl Serialize) -> Outcome {
    let text = serde_json::to_string_pretty(value).map_err(io::Error::other)?;
    Ok(writeln!(io::stdout().lock(), "{text}")?)
}

/// A remark that is no part of the result.
pub fn note(text: impl Display) {
    aside(DIM, "", text);
}

pub fn warning(text: impl Display) {
    aside(CAUTION, "warning: ", text);
}

pub fn error(text: impl Display) {
    aside(ALARM, "error: ", text);
}

/// Messages hold paths and ids from transcripts, so they are cleaned like any quoted text.
fn aside(style: Style, label: &str, text: impl Display) {
    let text = text.to_string();
    let (styled, plain) = if label.is_empty() { (clean(&text), "".into()) } else { (label.into(), clean(&text)) };
    let _ = writeln!(anstream::stderr().lock(), "{style}{styled}{style:#}{plain}");
}

/// Names what could not be read.
pub fn problems(problems: &[Error]) {
    problems.iter().take(MAX_PROBLEMS).for_each(|problem| warning(format_args!("could not read {problem}")));
    if problems.len() > MAX_PROBLEMS {
        warning(format_args!("and {} more; see token-optimizer doctor", problems.len() - MAX_PROBLEMS));
    }
}

/// The problems as JSON carries them.
pub fn messages(problems: &[Error]) -> Vec<String> {
    problems.iter().map(|problem| clean(&problem.to_string()).into_owned()).collect()
}

/// "Nothing found", unless the truth is "could not read".
pub fn nothing(what: impl Into<String>, unread: Vec<Error>) -> Failure {
    Error::NotFound { what: what.into(), unread }.into()
}

/// The sessions that the user may have meant.
pub fn suggest(candidates: &[Candidate]) {
    candidates.iter().for_each(|found| note(format_args!("  {}  {}", found.session, found.title)));
}

/// Runs `work` with a progress bar, which shows only on a terminal and only once there is much to do.
pub fn with_progress<T>(label: &'static str, work: impl FnOnce(Progress<'_>) -> T) -> T {
    let bar = if io::stderr().is_terminal() { ProgressBar::no_length() } else { ProgressBar::hidden() };
    bar.set_style(
        ProgressStyle::with_template(&format!("{label} {{wide_bar}} {{pos}}/{{len}}"))
            .unwrap_or_else(|_| ProgressStyle::default_bar()),
    );
    let result = work(&|done, total| {
        if total >= 50 {
            bar.update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            });
        }
    });
    bar.finish_and_clear();
    result
}

/// Asks a yes-or-no question. Without a terminal there is nobody to ask, and `--yes` is needed.
pub fn confirm(question: &str) -> Outcome<bool> {
    if !io::stdin().is_terminal() {
        return Err(Failure::Usage("there is no terminal to ask on; pass --yes to go ahead".to_owned()));
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
