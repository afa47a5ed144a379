//! Passages as sentences, and what each sentence is worth to a successor.

mod cues;
mod sentences;

pub(crate) use cues::{Cue, Cues};
pub(crate) use sentences::{Sentence, Style, is_document, sentences};

use crate::redact::REDACTED;
use crate::{Passage, PassageKind, text};

/// What a sentence is worth by its own words and its place in its passage: about 1 for an ordinary one.
pub(crate) fn merit(kind: PassageKind, sentence: &Sentence) -> f32 {
    let words = text::word_count(&sentence.text) + 2 * usize::from(sentence.cues.has(Cue::Specific));
    let substance = match words {
        0..=1 => 0.05,
        2..=3 => 0.35,
        4..=5 => 0.7,
        _ => 1.0,
    };
    let opening = match (sentence.block, sentence.place) {
        (0, 0) => 0.8,
        (0, _) => 0.3,
        (1..=2, 0) => 0.35,
        (_, 0) => 0.2,
        _ => 0.0,
    };
    let place = opening + if sentence.is_last { 0.4 } else { 0.0 };
    if kind.is_users() && !sentence.in_document {
        users_merit(sentence, place, substance)
    } else {
        substance * agents_merit(kind, sentence, place, words)
    }
}

fn users_merit(sentence: &Sentence, place: f32, substance: f32) -> f32 {
    let cues = sentence.cues;
    let stated = cues.weigh(&[
        (Cue::Rule, 1.2),
        (Cue::Wish, 0.5),
        (Cue::Correction, 0.8),
        (Cue::Reason, 0.3),
        (Cue::Link, 0.4),
        (Cue::Failure, 0.3),
    ]);
    match sentence.style {
        Style::Pasted if cues.has(Cue::Failure) && substance > 0.9 => 0.9,
        Style::Pasted => 0.08,
        // A rule counts in full however short it is.
        _ if cues.has(Cue::Rule) && substance > 0.1 => 1.0 + place + stated,
        // What is left of a sentence that handed over a secret is of no use.
        _ if sentence.text.ends_with(REDACTED) => 0.3,
        // A question has had its answer, and binds nobody.
        _ if cues.has(Cue::Question) => (0.7 + 0.5 * place + stated) * substance,
        _ => (1.0 + place + stated) * substance,
    }
}

fn agents_merit(kind: PassageKind, sentence: &Sentence, place: f32, words: usize) -> f32 {
    let cues = sentence.cues;
    let stated = cues.weigh(&[
        (Cue::Cause, 0.9),
        (Cue::Decision, 0.8),
        (Cue::Reason, 0.5),
        (Cue::Open, 0.5),
        (Cue::Question, 0.6),
        (Cue::Link, 0.8),
        (Cue::Result, 0.4),
        (Cue::Failure, 0.25),
        (Cue::Specific, 0.35),
    ]);
    // "I will round once, because..." is a decision, whatever verb it uses.
    let is_reasoned = cues.has(Cue::Reason)
        && (cues.has(Cue::Decision) || sentence.text.starts_with("I ") && sentence.text.contains(" because "));
    let reasoned = if is_reasoned { 1.4 } else { 0.0 };
    let under = sentence.topic.weigh(&[(Cue::Cause, 0.3), (Cue::Open, 0.4), (Cue::Decision, 0.4)]).min(0.5);
    let stress = if sentence.is_stressed { 0.5 } else { 0.0 };
    // On the way through a turn, agents mostly narrate. Only what they state there is worth keeping.
    let base = if kind == PassageKind::Aside { 0.3 } else { 0.8 + place };
    let style = match sentence.style {
        // By itself, a heading or an introduction promises what does not follow.
        Style::Heading if words < 5 => 0.0,
        Style::Text | Style::Item if sentence.text.ends_with([':', '：']) && words < 9 => 0.2,
        Style::Text | Style::Item => 1.0,
        Style::Heading | Style::Row => 0.6,
        Style::Pasted => 0.3,
    };
    let narration = match kind {
        PassageKind::Aside if cues.has(Cue::Looking) && !cues.has(Cue::Failure) => 0.1,
        _ if !cues.has(Cue::Narration) || cues.has(Cue::Cause) || cues.has(Cue::Decision) || is_reasoned => 1.0,
        // It was overtaken by whatever came next.
        PassageKind::Aside => 0.3,
        _ => 0.7,
    };
    (base + stated.min(2.0) + reasoned + under + stress) * style * narration
}

/// Cuts a passage down to its best sentences, perhaps to none.
pub(crate) fn condense(passage: &mut Passage) {
    let is_typed = passage.kind.is_users() && !is_document(&passage.text);
    let (mut room, floor) = match passage.kind {
        _ if is_typed => (900, 0.0),
        PassageKind::Aside => (300, 1.1),
        _ => (600, 0.8),
    };
    if !is_typed {
        passage.text = promising_lines(passage);
    }
    let all = sentences(passage);
    let mut ranked: Vec<(f32, usize)> =
        all.iter().enumerate().map(|(at, sentence)| (merit(passage.kind, sentence), at)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut kept = vec![false; all.len()];
    for &(_, at) in ranked.iter().filter(|&&(merit, at)| merit >= floor && all[at].style != Style::Pasted) {
        if let Some(left) = usize::checked_sub(room, all[at].text.len()) {
            (room, kept[at]) = (left, true);
            all[at].lead.into_iter().for_each(|lead| kept[lead] = true);
        }
    }
    let lines: Vec<&str> =
        all.iter().zip(kept).filter(|(_, kept)| *kept).map(|(sentence, _)| sentence.text.as_str()).collect();
    passage.text = lines.join("\n\n");
    passage.condensed = Some(ranked.first().map_or(0, |(merit, _)| (merit * 100.0) as u16));
}

/// Weighing every sentence of a long session would take longer than reading it. Only the opening of a passage, and
/// the lines that give a reason or a decision, are weighed.
fn promising_lines(passage: &Passage) -> String {
    const SIGNS: [&str; 6] = ["because", "instead of", "decid", "oot cause", "因为", "因為"];
    let opening = match passage.kind {
        PassageKind::Aside | PassageKind::Report => 0,
        _ => 3,
    };
    let is_searched = passage.kind != PassageKind::Report && SIGNS.iter().any(|sign| passage.text.contains(sign));
    let lines = passage.text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("```")).enumerate();
    let kept = lines
        .take(if is_searched { usize::MAX } else { opening })
        .filter(|&(at, line)| at < opening || SIGNS.iter().any(|sign| line.contains(sign)));
    kept.take(6).map(|(_, line)| line.trim_start()).collect::<Vec<_>>().join("\n\n")
}
