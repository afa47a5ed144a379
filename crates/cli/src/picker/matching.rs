//! Matching what is typed against titles and projects, at once.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

/// A letter scores 16, more at the start of a word or in a run, less after a gap. Almost any few letters can be
/// found scattered through a long title, and those score below this.
const MIN_SCORE_PER_LETTER: u32 = 19;

/// Why a session is shown, the best reason first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Its row has every word.
    Exact,
    /// The search of what was said found it, at this place.
    Said(usize),
    /// Its row has the letters of every word, close together.
    Fuzzy(Reverse<u32>),
}

pub struct Needle {
    exact: Pattern,
    fuzzy: Pattern,
    min_score: u32,
    matcher: Matcher,
    buffer: Vec<char>,
}

impl Needle {
    /// No character of `words` is an operator.
    pub fn new(words: &str) -> Self {
        let pattern = |kind| Pattern::new(words, CaseMatching::Ignore, Normalization::Smart, kind);
        Self {
            exact: pattern(AtomKind::Substring),
            fuzzy: pattern(AtomKind::Fuzzy),
            min_score: MIN_SCORE_PER_LETTER * words.chars().filter(|c| !c.is_whitespace()).count() as u32,
            matcher: Matcher::new(Config::DEFAULT),
            buffer: Vec::new(),
        }
    }

    pub fn rank(&mut self, row: &str) -> Option<Rank> {
        let row = Utf32Str::new(row, &mut self.buffer);
        let score = self.fuzzy.score(row, &mut self.matcher)?;
        if self.exact.score(row, &mut self.matcher).is_some() {
            return Some(Rank::Exact);
        }
        (score >= self.min_score).then_some(Rank::Fuzzy(Reverse(score)))
    }

    /// The places of the characters of `row` that match.
    pub fn places(&mut self, row: &str) -> Vec<u32> {
        let mut places = Vec::new();
        if let Some(rank) = self.rank(row) {
            let pattern = if rank == Rank::Exact { &self.exact } else { &self.fuzzy };
            pattern.indices(Utf32Str::new(row, &mut self.buffer), &mut self.matcher, &mut places);
        }
        places
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_match_in_any_order_case_and_script_but_scattered_letters_do_not() {
        let rank = |words| Needle::new(words).rank("Déploiement: retry the OAuth refresh 修复登录 shop ");
        for words in ["", "SHOP retry", "deploiement", "登录", "fresh"] {
            assert_eq!(rank(words), Some(Rank::Exact), "{words}");
        }
        assert!(matches!(rank("refrsh"), Some(Rank::Fuzzy(_))));
        for words in ["lint", "!ledger", "retry ledger"] {
            assert_eq!(rank(words), None, "{words}");
        }
        assert_eq!(Needle::new("登录").places("修复登录 shop "), [2, 3]);
    }
}
