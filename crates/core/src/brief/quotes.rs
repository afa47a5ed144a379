//! The sentences that a brief could quote, each weighed by who said it and when.

use super::draft::{Draft, Item, Role, Section};
use super::{headline, labels};
use crate::prose::{self, Cue, Style};
use crate::{Ending, Passage, PassageKind, WorkState, text};

/// Adds the goal and every sentence that was said. No item is longer than `max_chars`.
pub(super) fn add(draft: &mut Draft, state: &WorkState, max_chars: usize) {
    let start = headline::current_piece(state);
    let goal = headline::goal(state, start);
    if let Some(stated) = headline::stated(state, start, goal.as_ref()) {
        let mark = goal.as_ref().map(|goal| labels::turn_mark(state.passages[goal.passage].turn)).unwrap_or_default();
        draft.line(Section::Goal, [(format!("{}{}{mark}", labels::GOAL, text::shorten(&stated, max_chars)), 1000.0)]);
    }
    let first = headline::goal(state, 0).filter(|first| first.passage < start);
    if let Some(first) = &first {
        let mark = labels::turn_mark(state.passages[first.passage].turn);
        draft.line(
            Section::Goal,
            [(format!("Began with other work: {}{mark}", text::shorten(&first.text, max_chars / 2)), 5.0)],
        );
    }

    let roles = Roles::of(state);
    for (at, passage) in state.passages.iter().enumerate() {
        let used =
            [&goal, &first].into_iter().flatten().find(|goal| goal.passage == at).map_or(0, |goal| goal.sentences);
        let sentences = prose::sentences(passage);
        let offset = draft.items.len();
        for (index, sentence) in sentences.iter().enumerate() {
            let (section, weight) = roles.weigh(at, passage, sentence.in_document);
            let is_own = passage.kind.is_users() && !sentence.in_document;
            let is_rule = is_own && sentence.cues.has(Cue::Rule);
            // In a long passage each sentence counts for less, or one essay would fill the brief.
            let depth = 1.0 / (1.0 + index as f32 / if is_rule { 120.0 } else { 30.0 });
            let earlier_work = if at >= start {
                1.0
            } else if is_rule {
                0.7
            } else {
                0.4
            };
            let merit = prose::merit(passage.kind, sentence);
            let merit = if section == Section::Unfinished && index == 0 { merit.max(3.0) } else { merit };
            let is_stale = !passage.kind.is_users()
                && section != Section::LastReply
                && passage.turn < state.turns
                && sentence.cues.has(Cue::Question);
            let is_said = index < used && sentence.style != Style::Pasted;
            draft.items.push(Item {
                section,
                line: if section == Section::Said { -(at as i64) } else { at as i64 },
                text: text::shorten(&sentence.text, max_chars).into_owned(),
                worth: if is_said {
                    0.0
                } else {
                    weight
                        * merit
                        * depth.max(if sentence.is_last { 0.9 } else { 0.0 })
                        * earlier_work
                        * if is_stale { 0.4 } else { 1.0 }
                },
                needs: sentence.lead.filter(|&lead| lead >= used).map(|lead| offset + lead),
                role: Role::Quote {
                    turn: passage.turn,
                    verbatim: is_own && sentence.style != Style::Pasted,
                    is_heading: sentence.style == Style::Heading,
                    by_subagent: passage.kind == PassageKind::Report,
                },
            });
        }
    }
}

/// The passages that have a part of their own to play.
struct Roles {
    turns: u32,
    last_reply: Option<usize>,
    /// The last reply that says more than "done", which is often not the very last.
    last_full_reply: Option<usize>,
    unfinished: Option<usize>,
    last_plan: Option<usize>,
}

impl Roles {
    fn of(state: &WorkState) -> Self {
        let last = |test: &dyn Fn(&Passage) -> bool| state.passages.iter().rposition(test);
        let last_prompt = last(&|passage| passage.kind == PassageKind::Prompt && passage.turn == state.turns);
        let last_words = last(&|passage| matches!(passage.kind, PassageKind::Reply | PassageKind::Aside));
        Self {
            turns: state.turns,
            last_reply: last_words,
            last_full_reply: last(&|passage| passage.kind == PassageKind::Reply && passage.text.len() > 400),
            unfinished: last_prompt.filter(|_| state.ending != Ending::Finished && state.turns > 1),
            last_plan: last(&|passage| {
                passage.kind == PassageKind::Plan
                    || (passage.kind == PassageKind::Prompt && prose::is_document(&passage.text))
            }),
        }
    }

    fn weigh(&self, at: usize, passage: &Passage, in_document: bool) -> (Section, f32) {
        let age = (self.turns - passage.turn.min(self.turns)) as f32;
        let fading = |half_life: f32| half_life / (half_life + age);
        let is = |role: Option<usize>| role == Some(at);
        match passage.kind {
            _ if in_document || passage.kind == PassageKind::Plan => {
                (Section::Plan, if is(self.last_plan) { 0.8 } else { 0.3 })
            }
            _ if is(self.unfinished) => (Section::Unfinished, 3.0),
            _ if passage.turn == 0 && passage.kind.is_users() => (Section::Said, 2.2),
            PassageKind::Goal | PassageKind::Prompt | PassageKind::Remark | PassageKind::Answer => {
                (Section::Said, 1.2 + 0.8 * fading(8.0))
            }
            PassageKind::Aside if is(self.last_reply) => (Section::LastReply, 6.0),
            _ if is(self.last_reply) => (Section::LastReply, 2.0),
            _ if is(self.last_full_reply) => (Section::Way, 1.4),
            PassageKind::Aside => (Section::Way, 0.4 + 0.5 * fading(3.0)),
            // A later reply has said what mattered in a report.
            PassageKind::Report => (Section::Way, if self.last_full_reply > Some(at) { 0.2 } else { 0.35 }),
            PassageKind::Summary => (Section::Summary, 0.3),
            _ => (Section::Way, 0.5 + 0.7 * fading(5.0)),
        }
    }
}
