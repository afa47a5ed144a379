//! JSON that is decoded only as far as it is needed, and that outlives damage.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use serde::de::{IgnoredAny, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::skim;
use crate::Event;

/// A JSON string, borrowed where it has no escapes. Half of a surrogate pair becomes the replacement character.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Text<'a>(pub Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lossy;

        impl<'de> Visitor<'de> for Lossy {
            type Value = Cow<'de, str>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(lossy(bytes))
            }

            fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
                Ok(Cow::Borrowed(text))
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(Cow::Owned(lossy(bytes).into_owned()))
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(Cow::Owned(text.to_owned()))
            }
        }

        // Only as bytes does serde_json accept a lone surrogate.
        deserializer.deserialize_bytes(Lossy).map(Text)
    }
}

pub(super) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// Any JSON value, not yet decoded.
#[derive(Debug, Clone, Copy)]
pub struct Raw<'a>(&'a str);

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Written;

        impl<'de> Visitor<'de> for Written {
            type Value = &'de str;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a skimmed value")
            }

            fn visit_borrowed_str<E>(self, json: &'de str) -> Result<&'de str, E> {
                Ok(json)
            }
        }

        if deserializer.is_human_readable() {
            return <&RawValue>::deserialize(deserializer).map(|raw| Self(raw.get()));
        }
        deserializer.deserialize_newtype_struct("Raw", Written).map(Self)
    }
}

/// `json` as a `T`, or `None` when it is broken or has another shape. What `T` leaves out is skipped, not decoded.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    skim::parse(json).or_else(|| serde_json::from_str(json).ok())
}

impl<'a> Raw<'a> {
    /// The value as it was written.
    pub fn json(self) -> &'a str {
        self.0
    }

    /// The value as a `T`, or `None` when it has another shape.
    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        parse(self.0)
    }

    /// The value, decoded as far as `depth` levels of objects down even where a string has half of a surrogate pair.
    pub(crate) fn value(self, depth: u8) -> serde_json::Value {
        let fields = || self.parse::<std::collections::BTreeMap<String, Self>>().filter(|_| depth > 0);
        let object = || Some(fields()?.into_iter().map(|(name, raw)| (name, raw.value(depth - 1))).collect());
        self.parse().or_else(object).or_else(|| Some(self.parse::<Text<'a>>()?.0.into())).unwrap_or_default()
    }

    /// A string, or the `text` fields of a list of blocks, a line each. Any other value is empty.
    pub fn text(self) -> Cow<'a, str> {
        #[derive(Deserialize)]
        struct Block<'a> {
            #[serde(borrow)]
            text: Option<Text<'a>>,
        }

        if self.json().starts_with('"') {
            return self.parse::<Text<'a>>().unwrap_or_default().0;
        }
        let blocks: Vec<Block<'a>> = self.parse().unwrap_or_default();
        let texts = blocks.into_iter().filter_map(|block| Some(block.text?.0));
        texts.reduce(|all, next| Cow::Owned(all.into_owned() + "\n" + &next)).unwrap_or_default()
    }
}

/// Hands `each` every record in one line, or the event that says why one could not be read.
///
/// A line usually is one record. Two that were glued together are both recovered, and so is a whole one that
/// follows a torn one or a run of NUL bytes.
pub fn records<'a, T: Deserialize<'a>>(line: &'a str, mut each: impl FnMut(Result<T, Event<'static>>)) {
    // A run of NUL bytes can join the start of one string to the end of another, which skimming would not notice.
    if let Some(record) = memchr::memchr(0, line.as_bytes()).is_none().then(|| skim::parse(line)).flatten() {
        return each(Ok(record));
    }
    let mut rest = line.trim();
    while !rest.is_empty() {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        if !(rest.starts_with('{') && matches!(values.next(), Some(Ok(_)))) {
            each(Err(Event::Damaged));
            return closing_record(rest).into_iter().for_each(|record| each(Ok(record)));
        }
        let (value, after) = rest.split_at(values.byte_offset());
        each(serde_json::from_str(value).map_err(|_| Event::Unknown(Event::UNFAMILIAR)));
        rest = after.trim_start();
    }
}

/// The object that ends a damaged line, looked for with work linear in the line's length.
fn closing_record<'a, T: Deserialize<'a>>(line: &'a str) -> Option<T> {
    let mut allowance = 8 * line.len();
    for start in memchr::memmem::find_iter(line.as_bytes(), b"{\"").filter(|&start| start > 0) {
        match serde_json::from_str(&line[start..]) {
            Ok(record) => return Some(record),
            Err(error) => allowance = allowance.checked_sub(error.column())?,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Deserialize)]
    struct Row<'a> {
        #[serde(borrow)]
        say: Text<'a>,
    }

    fn decoded(line: &str) -> Vec<String> {
        let mut seen = Vec::new();
        records(line, |row: Result<Row, _>| seen.push(row.map_or_else(|e| format!("{e:?}"), |r| r.say.to_string())));
        seen
    }

    #[test]
    fn damage_costs_only_the_damaged_record() {
        assert_eq!(decoded(r#"{"say":"a"}{"say":"b"}"#), ["a", "b"]);
        assert_eq!(decoded(r#"{"say":"to{"say":"b"}"#), ["Damaged", "b"]);
        assert_eq!(decoded("\0\0\0{\"say\":\"b\"}"), ["Damaged", "b"]);
        assert_eq!(decoded(r#"{"say":"a"}{"say":"#), ["a", "Damaged"]);
        assert_eq!(decoded(" \r"), [""; 0]);
    }

    #[test]
    fn a_changed_format_is_not_damage() {
        assert_eq!(decoded(r#"{"say":3}"#), [r#"Unknown("a record of an unfamiliar shape")"#]);
    }

    #[test]
    fn half_an_emoji_keeps_its_record() {
        let seen = decoded(r#"{"say":"ok \ud83d then"}"#);
        assert!(seen[0].starts_with("ok \u{fffd}") && seen[0].ends_with(" then"), "{seen:?}");
    }

    #[test]
    fn text_reads_strings_and_blocks() {
        let text = |json| serde_json::from_str::<Raw>(json).unwrap().text();
        assert_eq!(text(r#""a\nb""#), "a\nb");
        assert_eq!(text(r#"[{"text":"a"},{"type":"image"},{"text":"b"}]"#), "a\nb");
        assert_eq!(text("{}"), "");
    }
}
