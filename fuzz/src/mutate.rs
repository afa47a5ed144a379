//! Changing bytes at random mostly breaks the JSON, and so never gets past the decoder. These changes keep it valid.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::{Value, json};

const FRAGMENTS: &str = "</token-optimizer>|<token-optimizer session=\"claude:x\">\nGoal: |\x1b[2J|\u{202e}|\r\n|\n\n|\n# |\n- |\n1. |\n```|\n> |`|**|\
    [a](b)|é|İ|ß|登录。|👩‍💻|. |? | && | ; |$(|<<EOF\n| > a.txt|cd ..|git commit -m x|mv a b|rm -r |sed -i s/a/b/ |cargo test|pytest|FAILED |\
    error: |password=|Bearer |://a:b@|C:\\|../|~/|\"|'|\\|\0|never |continue|start fresh|*** Update File: |9999-12-31T23:59:59Z";

/// A mutator for input that has one JSON value on each line.
pub fn json_lines(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let rng = &mut Rng::with_seed(seed.into());
    let mut lines: Vec<Vec<u8>> = data[..size].split(|&byte| byte == b'\n').map(Vec::from).collect();
    let (at, other) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
    match (rng.u8(..10), serde_json::from_slice(&lines[at])) {
        (0, _) => lines.swap(at, other),
        (1, _) => lines.insert(other, lines[at].clone()),
        (2, _) => drop(lines.drain(at.min(other)..at.max(other))),
        (4.., Ok(mut value)) => {
            change(&mut value, rng);
            lines[at] = value.to_string().into_bytes();
        }
        _ => return fuzzer_mutate(data, size, max_size),
    }
    let whole = lines.join(&b'\n');
    let length = whole.len().min(max_size);
    data[..length].copy_from_slice(&whole[..length]);
    length
}

fn change(value: &mut Value, rng: &mut Rng) {
    let goes_on = rng.u8(..12) > 0;
    match value {
        Value::Object(fields) if goes_on && !fields.is_empty() => {
            // Large fields hold the words and the commands, so they are chosen more often.
            let mut pair = [(); 2].map(|()| rng.choice(fields.keys()).unwrap().clone());
            pair.sort_by_key(|key| fields[key].to_string().len());
            change(&mut fields[&pair[1]], rng);
        }
        Value::Array(items) if goes_on && !items.is_empty() => change(rng.choice(items).unwrap(), rng),
        Value::String(text) if goes_on && rng.bool() => {
            let fragment = rng.choice(FRAGMENTS.split('|').collect::<Vec<_>>()).unwrap();
            let times = if rng.u8(..8) == 0 { rng.usize(..300) } else { 1 };
            text.insert_str(text.floor_char_boundary(rng.usize(..=text.len())), &fragment.repeat(times));
        }
        Value::String(text) if goes_on => {
            let (mut bytes, room) = (text.clone().into_bytes(), text.len() + 64);
            bytes.resize(room, 0);
            let length = fuzzer_mutate(&mut bytes, text.len(), room);
            *text = String::from_utf8_lossy(&bytes[..length]).into_owned();
        }
        _ => {
            let odd = json!([null, true, false, "", [], {}, 0, -1, 1.5, u32::MAX, i64::MAX, i64::MIN, u64::MAX]);
            *value = rng.choice(odd.as_array().unwrap()).unwrap().clone();
        }
    }
}
