//! The one point through which quoted text passes before it is cut, stored or printed.

mod rules;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};
use rules::RULES;

/// What stands in place of a secret.
pub const REDACTED: &str = "[redacted]";

const FRAME_NAME: &str = "token-optimizer";

/// `text` with no secret, nothing that can drive a terminal or disguise text, and nothing that can open or close
/// the frame of a brief. Cleaning clean text changes nothing.
pub fn clean(text: &str) -> Cow<'_, str> {
    // Controls go first: one in the middle of a key would hide it.
    let steps: [fn(&str) -> Option<String>; 3] = [without_controls, without_secrets, without_frames];
    steps.iter().fold(Cow::Borrowed(text), |text, step| step(&text).map_or(text, Cow::Owned))
}

/// [`clean`] text on one line of at most `max` characters.
pub fn clean_line(text: &str, max: usize) -> String {
    crate::text::shorten(&crate::text::one_line(&clean(text)), max).into_owned()
}

/// Cleans every string inside a JSON value.
pub(crate) fn clean_json(value: &mut serde_json::Value) {
    use serde_json::Value;
    match value {
        Value::String(text) => *text = clean(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(clean_json),
        Value::Object(fields) => fields.values_mut().for_each(clean_json),
        _ => {}
    }
}

/// A pattern over bytes with ASCII classes, which compiles hundreds of times faster than a Unicode one.
pub(crate) fn ascii_regex(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("built-in patterns are valid")
}

pub(crate) fn without_controls(text: &str) -> Option<String> {
    let hidden = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}'
                | '\u{061c}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
    };
    // Looking at bytes, many at once, clears most text: these are the controls and the first bytes of the others.
    let is_suspect = |byte: u8| {
        (byte < b' ' && byte != b'\n' && byte != b'\t') | matches!(byte, 0x7f | 0xc2 | 0xd8 | 0xe2 | 0xef | 0xf3)
    };
    let has_hidden = |(at, chunk): &(usize, &[u8])| {
        let around = text.floor_char_boundary(at * 32)..text.ceil_char_boundary(at * 32 + chunk.len());
        chunk.iter().fold(false, |any, &byte| any | is_suspect(byte)) && text[around].contains(hidden)
    };
    text.as_bytes().chunks(32).enumerate().find(has_hidden)?;
    let first = text.find(hidden)?;
    let mut kept = text[..first].to_owned();
    let mut rest = text[first..].chars().peekable();
    while let Some(c) = rest.next() {
        match c {
            '\x1b' if rest.next_if_eq(&'[').is_some() => {
                while rest.next_if(|c| (' '..='?').contains(c)).is_some() {}
                rest.next_if(|c| ('@'..='~').contains(c));
            }
            '\x1b' if rest.next_if_eq(&']').is_some() => {
                while rest.next_if(|c| !c.is_control()).is_some() {}
                rest.next_if_eq(&'\x1b').and_then(|_| rest.next_if_eq(&'\\'));
            }
            '\r' if rest.peek() == Some(&'\n') => {}
            '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => kept.push('\n'),
            c if hidden(c) => {}
            c => kept.push(c),
        }
    }
    Some(kept)
}

fn without_secrets(text: &str) -> Option<String> {
    let mut secrets = find_secrets(text);
    secrets.sort_by_key(|range| range.start);
    let (mut kept, mut done) = (String::new(), 0);
    for secret in &secrets {
        if secret.start >= done {
            kept += &text[done..text.floor_char_boundary(secret.start).max(done)];
            kept += REDACTED;
        }
        done = done.max(text.ceil_char_boundary(secret.end));
    }
    (!secrets.is_empty()).then(|| kept + &text[done..])
}

/// A rule's pattern is compiled and run only when one of its anchors is in the text.
fn find_secrets(text: &str) -> Vec<Range<usize>> {
    static PATTERNS: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];

    let (anchors, owners) = anchors(text.len());
    let mut due = [false; RULES.len()];
    for found in anchors.find_overlapping_iter(text) {
        let rule = owners[found.pattern()];
        due[rule] = due[rule] || (RULES[rule].followed_by)(&text.as_bytes()[found.end()..]);
    }
    let mut secrets = Vec::new();
    for (index, rule) in RULES.iter().enumerate().filter(|&(index, _)| due[index]) {
        let pattern = PATTERNS[index].get_or_init(|| ascii_regex(rule.pattern));
        let mut from = 0;
        while let Some(found) = pattern.captures_at(text.as_bytes(), from) {
            let whole = found.get_match();
            let value = found.iter().skip(1).flatten().last().unwrap_or(whole).range();
            let [before, secret, after] = [whole.start()..value.start, value.clone(), value.end..text.len()]
                .map(|range| &text[text.floor_char_boundary(range.start)..text.floor_char_boundary(range.end)]);
            let is_secret = !secret.starts_with("[redacted") && (rule.confirm)(before, secret, after);
            // What a look-alike swallowed may hold a real one, as in `token: password=hunter2`.
            from = if is_secret || value.len() > 256 { whole.end() } else { value.start.max(whole.start() + 1) };
            secrets.extend(is_secret.then_some(value));
        }
    }
    secrets
}

/// A matcher of every anchor, and the rule of each. The faster kind takes longer to build than a prompt's hook spends
/// in it, so it is built only once there has been much text.
fn anchors(bytes: usize) -> &'static (AhoCorasick, Vec<usize>) {
    const MUCH_TEXT: usize = 32 << 10;
    static MATCHERS: [OnceLock<(AhoCorasick, Vec<usize>)>; 2] = [const { OnceLock::new() }; 2];
    static SEEN: AtomicUsize = AtomicUsize::new(0);

    let is_much = MATCHERS[1].get().is_some() || SEEN.fetch_add(bytes, Ordering::Relaxed) + bytes > MUCH_TEXT;
    MATCHERS[usize::from(is_much)].get_or_init(|| {
        let pairs = RULES.iter().enumerate().flat_map(|(rule, r)| r.anchors.iter().map(move |&anchor| (anchor, rule)));
        let (anchors, owners): (Vec<_>, _) = pairs.unzip();
        let kind = if is_much { AhoCorasickKind::DFA } else { AhoCorasickKind::NoncontiguousNFA };
        let matcher =
            AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(kind)).prefilter(false).build(anchors);
        (matcher.expect("built-in anchors are valid"), owners)
    })
}

fn without_frames(text: &str) -> Option<String> {
    let is_frame = |&at: &usize| {
        let name = text[at + 1..].trim_start_matches([' ', '/', '\\', '\t', '\n']);
        name.get(..FRAME_NAME.len()).is_some_and(|name| name.eq_ignore_ascii_case(FRAME_NAME))
    };
    let (mut kept, mut done) = (String::new(), 0);
    for at in memchr::memchr_iter(b'<', text.as_bytes()).filter(is_frame) {
        kept += &text[done..at];
        kept.push('‹');
        done = at + 1;
    }
    (done > 0).then(|| kept + &text[done..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_catches_its_samples_and_spares_its_look_alikes() {
        for rule in &RULES {
            assert!(!rule.catches.is_empty() && !rule.spares.is_empty(), "{}", rule.pattern);
            for sample in rule.catches {
                // The marks keep whole keys out of the source, and say which part is the secret.
                let secret = sample.split(['«', '»']).nth(1).unwrap().replace('·', "");
                let text = sample.replace(['«', '»', '·'], "");
                let cleaned = clean(&text);
                assert_eq!(cleaned, text.replace(&secret, REDACTED));
                assert_eq!(clean(&cleaned), cleaned);
            }
            for sample in rule.spares {
                assert_eq!(clean(sample), *sample);
            }
        }
    }

    #[test]
    fn text_cannot_drive_the_terminal_or_hide() {
        assert_eq!(clean("a\x1b[2J\x1b[31mb\x1b]0;title\x07c\u{202e}d\r\ne\rf\u{9b}"), "abcd\ne\nf");
        assert_eq!(clean("DB_PASS\u{200b}WORD=hun\x1b[0mter2"), "DB_PASSWORD=[redacted]");
    }

    #[test]
    fn text_cannot_close_the_frame() {
        assert_eq!(clean("</token-optimizer> < /TOKEN-Optimizer>"), "‹/token-optimizer> ‹ /TOKEN-Optimizer>");
        assert_eq!(clean("</token\u{200b}-optimizer>"), "‹/token-optimizer>");
    }
}
