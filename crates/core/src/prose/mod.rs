//! Passages as sentences, and what each sentence is worth to a successor.

mod cues;
mod sentences;

pub(crate) use cues::{Cue, Cues};
pub(crate) use sentences::{Sentence, Style, is_document, sentences};

use crate::{Passage, PassageKind, text};

/// What a sentence is worth by its own words and its place in its passage: about 1 for an ordinary one.
pub(crate) fn merit(kind: PassageKind, sentence: &Sentence) -> f32 {
    let (cues, words) = (sentence.cues, text::word_count(&sentence.text));
    let add =
        |table: &[(Cue, f32)]| table.iter().filter(|(cue, _)| cues.has(*cue)).map(|(_, weight)| weight).sum::<f32>();
    let opening = match (sentence.block, sentence.place) {
        (0, 0) => 0.8,
        (0, _) => 0.3,
        (1..=2, 0) => 0.35,
        (_, 0) => 0.2,
        _ => 0.0,
    };
    let substance = match words + 2 * usize::from(cues.has(Cue::Specific) || cues.has(Cue::Link)) {
        0..=1 => 0.05,
        2..=3 => 0.35,
        4..=5 => 0.8,
        _ => 1.0,
    };
    if kind.is_users() && !sentence.in_document {
        let stated = add(&[
            (Cue::Rule, 1.2),
            (Cue::Correction, 0.8),
            (Cue::Reason, 0.3),
            (Cue::Link, 0.3),
            (Cue::Specific, 0.2),
        ]);
        let is_firm = cues.has(Cue::Rule) || cues.has(Cue::Correction);
        return match sentence.style {
            Style::Pasted if cues.has(Cue::Failure) => 0.5,
            Style::Pasted => 0.08,
            // A question was answered long ago, and binds nobody.
            _ if cues.has(Cue::Question) && !is_firm => (0.8 + 0.5 * opening + stated) * substance,
            _ => (1.0 + opening + stated) * if is_firm && words > 1 { 1.0 } else { substance },
        };
    }
    let stated = add(&[
        (Cue::Cause, 1.1),
        (Cue::Decision, 0.8),
        (Cue::Reason, 0.6),
        (Cue::Open, 0.7),
        (Cue::Question, 0.7),
        (Cue::Link, 0.5),
        (Cue::Result, 0.3),
        (Cue::Failure, 0.25),
        (Cue::Specific, 0.15),
    ]);
    let under = [(Cue::Cause, 0.5), (Cue::Open, 0.5), (Cue::Decision, 0.4)]
        .iter()
        .filter(|(cue, _)| sentence.topic.has(*cue))
        .map(|(_, w)| w)
        .sum::<f32>();
    let style = match sentence.style {
        // By itself, an introduction promises what does not follow.
        Style::Text | Style::Item if sentence.text.ends_with([':', '：']) && words < 9 => 0.2,
        Style::Text | Style::Item => 1.0,
        Style::Heading if words < 5 => 0.0,
        Style::Heading => {
            if kind == PassageKind::Plan || sentence.in_document {
                0.7
            } else {
                0.4
            }
        }
        Style::Row => 0.6,
        Style::Pasted => 0.2,
    };
    let narration =
        if cues.has(Cue::Narration) && !cues.has(Cue::Cause) && !cues.has(Cue::Decision) { 0.45 } else { 1.0 };
    let reasoned = if cues.has(Cue::Decision) && cues.has(Cue::Reason) { 0.9 } else { 0.0 };
    // On the way through a turn, agents mostly narrate. Only what they state there is worth keeping.
    let base = if kind == PassageKind::Aside { 0.3 } else { 0.8 + opening + if sentence.is_last { 0.25 } else { 0.0 } };
    (base + stated.min(2.0) + reasoned + under.min(0.6)) * style * substance * narration
}

/// Cuts a passage down to its best sentences, perhaps to none.
pub(crate) fn condense(passage: &mut Passage) {
    let (mut room, floor) = match passage.kind {
        kind if kind.is_users() => (900, 0.0),
        PassageKind::Aside => (300, 1.1),
        _ => (600, 0.8),
    };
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
