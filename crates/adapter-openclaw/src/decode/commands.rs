//! Slash commands, which are stored as ordinary prompts.

/// Answered by the gateway itself.
const BUILT_IN: &str = "acp activation agents agentstatus allowlist approve bash btw commands compact config context \
    debug diagnostics exec export export-session export-trajectory focus help id kill login mcp models name pair plugin \
    plugins queue restart send session side status stop subagents tasks tools trajectory tts unfocus update usage voice \
    whoami";
/// They take one setting, and a request may follow it.
const SETTINGS: &str = "elev elevated fast model reason reasoning t think thinking trace v verbose";
/// All that follows them is a request.
const PREFIXES: &str = "new reset steer tell";
const GOAL_CONTROLS: &str = "status pause resume complete done block blocked clear";

#[derive(Debug, PartialEq, Eq)]
pub enum Input<'a> {
    Words(&'a str),
    BuiltIn,
    Goal(&'a str),
    Custom { name: &'a str, arguments: &'a str },
}

pub fn parse(mut text: &str) -> Input<'_> {
    while let Some((command, rest)) = text.strip_prefix('/').map(first_word) {
        // Telegram adds `@bot`, and OpenClaw accepts a colon after the name.
        let name = command.split('@').next().unwrap_or(command).trim_end_matches(':');
        let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:".contains(&byte));
        let among = |names: &str, word: &str| names.split(' ').any(|known| known.eq_ignore_ascii_case(word));
        let (verb, after_verb) = first_word(rest);
        text = match name {
            _ if name.is_empty() || !is_name => break,
            _ if among(SETTINGS, name) => after_verb,
            _ if among(PREFIXES, name) => rest,
            _ if among(BUILT_IN, name) => "",
            "goal" | "skill" if rest.is_empty() => "",
            "goal" if among(GOAL_CONTROLS, verb) => "",
            "goal" if among("start set create edit", verb) => return Input::Goal(after_verb),
            "goal" => return Input::Goal(rest),
            "skill" => return Input::Custom { name: verb, arguments: after_verb },
            _ => return Input::Custom { name: name.trim_start_matches("skill:"), arguments: rest },
        };
        if text.is_empty() {
            return Input::BuiltIn;
        }
    }
    Input::Words(text)
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}
