//! What a session is about, even when its first prompt does not say.

use super::fingerprint::Fingerprint;
use crate::prose::{self, Cue, Sentence, Style};
use crate::{Break, Passage, PassageKind, WorkState, text};

const TITLE_CHARS: usize = 100;
/// A goal takes sentences until it has this many words.
const GOAL_WORDS: usize = 7;
/// It takes further ones, short of the first rule, while it stays within this size.
const GOAL_BYTES: usize = 220;
const WHOLE_PROMPT_CHARS: usize = 150;
/// Only a session longer than this is taken to have rolled on to other work.
const ROLLING_TURNS: u32 = 10;

/// The goal of a piece of work.
pub(super) struct Goal {
    /// The passage that states it.
    pub passage: usize,
    /// How many of that passage's sentences it uses up.
    pub sentences: usize,
    pub text: String,
    /// It is a link, a command or a few words, and does not name the work.
    is_vague: bool,
}

/// A title that a person recognises.
pub(crate) fn title(state: &WorkState) -> String {
    let start = current_piece(state);
    let goal = goal(state, start);
    let name = state.name.clone().filter(|_| start == 0);
    let title = name.unwrap_or_else(|| match goal {
        Some(goal) if !goal.is_vague => without_links(&goal.text),
        Some(goal) => describe(state, start).map_or(goal.text, |(description, _)| description),
        None => describe(state, start)
            .map(|(text, _)| text)
            .or_else(|| Some(text::one_line(&state.passages.first()?.text)))
            .unwrap_or_default(),
    });
    text::shorten(if title.is_empty() { "(no words)" } else { &title }, TITLE_CHARS).into_owned()
}

/// The goal as a brief states it: the user's words, with what else is known when they are vague.
pub(super) fn stated(state: &WorkState, start: usize, goal: Option<&Goal>) -> Option<String> {
    let description = || {
        let name = state.name.clone().filter(|_| start == 0).map(|name| (name, "titled"));
        name.or_else(|| describe(state, start))
            .map(|(text, source)| format!("{source} “{}”", text::shorten(&text, 200)))
    };
    match goal {
        Some(goal) if goal.is_vague => {
            Some(description().map_or(goal.text.clone(), |description| format!("{} ({description})", goal.text)))
        }
        Some(goal) => Some(goal.text.clone()),
        None => description().map(|description| format!("not stated; {description}")),
    }
}

/// The passage with which the current piece of work begins.
pub(super) fn current_piece(state: &WorkState) -> usize {
    let reset = state.passages.iter().rposition(|passage| passage.after == Some(Break::Reset)).unwrap_or(0);
    let first_turn = state.passages.get(reset).map_or(0, |passage| passage.turn);
    let is_new_work = |at: usize, passage: &Passage| {
        let is_due = passage.after == Some(Break::Pause) && state.turns > ROLLING_TURNS / 2
            || passage.after.is_some() && passage.turn > first_turn + ROLLING_TURNS;
        is_due && text::word_count(&passage.text) >= GOAL_WORDS && {
            let before = state.passages[..at].iter().rev().filter(|earlier| earlier.kind != PassageKind::Aside).take(6);
            let mut known = Fingerprint::default();
            before.for_each(|earlier| known.absorb(&Fingerprint::of(&earlier.text)));
            Fingerprint::of(&passage.text).novelty(&known) > 0.6
                && goal_in(at, passage).is_some_and(|goal| !goal.is_vague)
        }
    };
    (reset + 1..state.passages.len()).rfind(|&at| is_new_work(at, &state.passages[at])).unwrap_or(reset)
}

/// The goal of the piece of work that begins at `start`.
pub(super) fn goal(state: &WorkState, start: usize) -> Option<Goal> {
    let piece = || state.passages.iter().enumerate().skip(start);
    let set = piece().rfind(|(_, passage)| passage.kind == PassageKind::Goal);
    let asked = piece().filter(|(_, passage)| matches!(passage.kind, PassageKind::Prompt | PassageKind::Remark));
    set.into_iter().chain(asked).find_map(|(at, passage)| goal_in(at, passage))
}

fn goal_in(at: usize, passage: &Passage) -> Option<Goal> {
    let sentences = prose::sentences(passage);
    // A short prompt is the goal as a whole: its first sentence is often only the complaint.
    let enough = if passage.text.chars().count() <= WHOLE_PROMPT_CHARS { usize::MAX / 4 } else { GOAL_WORDS };
    let (mut parts, mut words, mut used) = (Vec::new(), 0, 0);
    for (index, sentence) in sentences.iter().enumerate().take(12) {
        let has_room =
            parts.iter().chain([&sentence.text.as_str()]).map(|part| part.len()).sum::<usize>() <= GOAL_BYTES;
        let goes_on = has_room && sentence.style == Style::Text && !sentence.cues.has(Cue::Rule);
        let is_introduced = parts.last().is_some_and(|last: &&str| last.ends_with(':')) && words < 3 * enough;
        if words >= enough && !goes_on && !is_introduced {
            break;
        }
        let is_aside = sentence.style == Style::Pasted
            && !sentence.cues.has(Cue::Failure)
            && sentences.iter().any(|s| s.style != Style::Pasted);
        if is_aside || is_small_talk(sentence) {
            continue;
        }
        (words, used) = (words + telling_words(&sentence.text), index + 1);
        if sentence.style == Style::Heading && parts.len() <= 1 && sentence.in_document {
            // "Implement the following plan:" says less than the plan's own title.
            parts.retain(|typed| !typed.ends_with("plan:"));
            parts.push(&sentence.text);
            words = words.max(GOAL_WORDS * usize::from(words > 3));
            break;
        }
        parts.push(&sentence.text);
    }
    let text = parts.join(" ");
    let is_vague = passage.kind != PassageKind::Goal && words < 5;
    (words >= 2 || text.contains('/') || text.contains(|c: char| c.is_ascii_digit())).then_some(Goal {
        passage: at,
        sentences: used,
        text,
        is_vague,
    })
}

/// What else names the work, and where it comes from.
fn describe(state: &WorkState, start: usize) -> Option<(String, &'static str)> {
    let piece = state.passages.get(start..).unwrap_or_default();
    let first_turn = piece.first().map_or(0, |passage| passage.turn);
    let opening = |kind: PassageKind| {
        let sentences = piece
            .iter()
            .filter(|passage| passage.kind == kind)
            .take(3)
            .flat_map(|passage| prose::sentences(passage).into_iter().take(4));
        sentences.into_iter().find(|sentence| {
            sentence.style != Style::Pasted && telling_words(&sentence.text) >= 4 && !sentence.cues.has(Cue::Narration)
        })
    };
    let commit = || {
        state
            .commits
            .iter()
            .find(|commit| commit.turn >= first_turn)
            .map(|commit| (commit.subject.clone(), "committed as"))
    };
    opening(PassageKind::Plan).map(|sentence| (sentence.text, "planned as")).or_else(commit).or_else(|| {
        opening(PassageKind::Reply)
            .or_else(|| opening(PassageKind::Aside))
            .map(|sentence| (sentence.text, "the agent said"))
    })
}

/// In a title, the end of an address says enough.
fn without_links(sentence: &str) -> String {
    let short =
        |word: &str| if word.contains("://") { word.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1) } else { 0 };
    sentence
        .split(' ')
        .map(|word| word[short(word)..].trim_start_matches(|c| c == '/' && word.contains("://")))
        .collect::<Vec<_>>()
        .join(" ")
}

fn telling_words(sentence: &str) -> usize {
    sentence
        .split(' ')
        .filter(|word| !word.contains("://") && !word.starts_with(['/', '[', '$']))
        .map(text::word_count)
        .sum()
}

fn is_small_talk(sentence: &Sentence) -> bool {
    const WORDS: &str = "hi hello hey there thanks thank you please ok okay yes no good morning evening claude codex how are is it going \
        continue go on ahead carry keep resume where we were left off from what's up bonjour salut hola hallo 你好 继续 繼續";
    let lower = sentence.text.to_lowercase();
    let is_filler = |word: &str| word.is_empty() || WORDS.split(' ').any(|filler| filler == word);
    lower.split(|c: char| !c.is_alphanumeric() && c != '\'').all(is_filler)
}
