//! What OpenClaw puts around a person's words: sender details, quoted chat, system events and time stamps.

use serde::Deserialize;

const OUR_BLOCK: (&str, &str) = ("<token-optimizer", "</token-optimizer>");
const CONTEXT_MARK: &str = "⟦openclaw:ctx⟧";
const CURRENT_MESSAGE: &str = "[Current message - respond to this]";
const HISTORY: [&str; 2] =
    ["[Chat messages since your last reply - for context]", "[Recent chat messages - for context]"];
/// They open somebody's earlier words, and nothing marks where those end.
const OPEN_QUOTES: [&str; 4] =
    ["[Queue overflow]", "[Thread starter - ", "[Thread history - ", "[Queued user message from a previous"];
/// The start of the first line, and the last line, of a part that is not the sender's.
const SECTIONS: [(&str, &str); 5] = [
    ("[Replying to ", "[/Replying]"),
    ("[Quoting ", "[/Quoting]"),
    ("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>", "<<<END_OPENCLAW_INTERNAL_CONTEXT>>>"),
    ("<active_memory_plugin>", "</active_memory_plugin>"),
    ("<relevant-memories>", "</relevant-memories>"),
];
const NOTE_LINES: [&str; 5] = [
    "[message_id:",
    "[media attached",
    "To send an image back, prefer",
    "[User sent media without caption]",
    "Note: The previous agent run was aborted by the user",
];
const CHANNELS: [&str; 11] = [
    "WhatsApp",
    "Telegram",
    "Signal",
    "Slack",
    "Discord",
    "Google Chat",
    "iMessage",
    "Teams",
    "Matrix",
    "Zalo",
    "WebChat",
];

/// A prompt, unwrapped.
#[derive(Debug, Default)]
pub struct Envelope {
    /// A block of ours that a hook put first.
    pub ours: String,
    pub words: String,
    pub origin: Origin,
    pub in_group: bool,
    /// Other people's words were taken out.
    pub quoted: bool,
    /// Other people's words may remain.
    pub mixed: bool,
    /// It came with a system event about a background command.
    pub exec_event: bool,
}

/// What the outermost wrapper says. Anything inside it could have been typed by the sender.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Unstated,
    /// The terminal, the web page or an app.
    Client,
    Chat,
}

#[derive(Default, Deserialize)]
struct Metadata {
    id: Option<String>,
    is_group_chat: Option<bool>,
}

impl Envelope {
    pub fn open(text: &str) -> Self {
        let mut envelope = Self::default();
        let mut text = text.trim();
        if let Some(end) = text.starts_with(OUR_BLOCK.0).then(|| text.find(OUR_BLOCK.1)).flatten() {
            let (ours, rest) = text.split_at(end + OUR_BLOCK.1.len());
            (envelope.ours, text) = (ours.to_owned(), rest.trim_start());
        }
        let mut lines: Vec<_> = without_stamp(text).lines().collect();
        envelope.drop_preamble(&mut lines);
        let kept = envelope.own_lines(&lines).join("\n");
        let words = without_stamp(kept.trim());
        let header = bracketed(words)
            .filter(|(header, _)| has_date(header) && CHANNELS.iter().any(|name| header.starts_with(name)));
        if header.is_some_and(|(header, _)| !header.starts_with("WebChat")) {
            envelope.origin = Origin::Chat;
        }
        envelope.words = header.map_or(words, |(_, words)| words).to_owned();
        envelope
    }

    /// Drops system events, thread context and chat history, all of which come before the message.
    fn drop_preamble(&mut self, lines: &mut Vec<&str>) {
        let first = lines.first().copied().unwrap_or_default();
        let is_event = first.starts_with("System: [") || first.starts_with("System (untrusted): [");
        if is_event || OPEN_QUOTES.iter().any(|quote| first.starts_with(quote)) {
            let events =
                lines.iter().take_while(|line| line.starts_with("System:") || line.starts_with("System (")).count();
            let end = (0..lines.len()).find(|&at| is_label(&lines[at..])).unwrap_or(events);
            let is_exec = |line: &&str| line.contains("] Exec ");
            self.exec_event = lines[..events].iter().any(is_exec);
            self.quoted = !lines[..end].iter().all(|line| line.is_empty() || is_exec(line));
            lines.drain(..end);
        }
        if let Some(start) = lines.iter().position(|line| HISTORY.iter().any(|mark| line.ends_with(mark))) {
            // The history can hold a forged end, so the last one counts.
            let end = lines[start..].iter().rposition(|line| line.trim() == CURRENT_MESSAGE);
            lines.drain(start..end.map_or(lines.len(), |end| start + end + 1));
            (self.quoted, self.in_group, self.origin) = (true, true, Origin::Chat);
        }
    }

    fn own_lines<'a>(&mut self, mut lines: &[&'a str]) -> Vec<&'a str> {
        let (mut kept, mut queued_by, mut unclosed) = (Vec::new(), None, Vec::new());
        let is_batch = lines.first() == Some(&"[Queued messages while agent was busy]");
        lines = &lines[usize::from(is_batch)..];
        while let Some((&line, rest)) = lines.split_first() {
            let through = |last: &str| rest.iter().position(|line| line.trim() == last).map(|at| at + 2);
            let section = SECTIONS.iter().find(|(first, last)| line.starts_with(first) && !unclosed.contains(last));
            let skipped = if is_trailer(line, rest) {
                lines.len()
            } else if is_label(lines) {
                let is_json = rest.first() == Some(&"```json");
                let length = through(if is_json { "```" } else { "" }).unwrap_or(lines.len());
                self.metadata(line, lines.get(2..length - 1).unwrap_or_default(), kept.is_empty());
                length
            } else if let Some(&(first, last)) = section {
                let is_quote = first.starts_with("[R") || first.starts_with("[Q");
                // A quotation can hold a forged end, so the last one counts.
                let end = if is_quote {
                    rest.iter().rposition(|line| line.trim() == last).map(|at| at + 2)
                } else {
                    through(last)
                };
                self.quoted |= is_quote;
                self.mixed |= is_quote && end.is_none();
                unclosed.extend(end.is_none().then_some(last));
                end.unwrap_or(0)
            } else if let Some(item) =
                rest.first().filter(|_| is_batch && line == "---").and_then(|next| next.strip_prefix("Queued #"))
            {
                let sender = item.trim_start_matches(|c: char| c.is_ascii_digit());
                self.mixed |= *queued_by.get_or_insert(sender) != sender;
                2
            } else if OPEN_QUOTES.iter().any(|quote| line.starts_with(quote)) {
                self.mixed = true;
                1
            } else {
                let is_memory_label = line == "Context:" && rest.first() == Some(&"<active_memory_plugin>");
                let is_gap = line.is_empty() && kept.last().is_none_or(|last: &&str| last.is_empty() && is_batch);
                usize::from(is_memory_label || is_gap || NOTE_LINES.iter().any(|note| line.starts_with(note)))
            };
            kept.extend((skipped == 0).then_some(line));
            lines = &lines[skipped.max(1)..];
        }
        kept
    }

    fn metadata(&mut self, label: &str, json: &[&str], leads: bool) {
        let metadata: Metadata = serde_json::from_str(&json.concat()).unwrap_or_default();
        let is_sender = label.starts_with("Sender");
        let is_client = metadata.id.is_some_and(|id| {
            matches!(&*id, "cli" | "webchat" | "webchat-ui" | "gateway-client") || id.starts_with("openclaw-")
        });
        self.quoted |= !is_sender && !label.starts_with("Conversation info");
        self.in_group |= metadata.is_group_chat == Some(true);
        if self.origin == Origin::Unstated {
            self.origin = if leads && is_sender && is_client { Origin::Client } else { Origin::Chat };
        }
    }
}

/// Whether these lines begin with the label of a block of context.
fn is_label(lines: &[&str]) -> bool {
    let [label, rest @ ..] = lines else { return false };
    label.ends_with(CONTEXT_MARK)
        || (label.ends_with("):") && label.contains(" (untrusted") && rest.first() == Some(&"```json"))
}

/// Whether everything from this line on is the channel's.
fn is_trailer(line: &str, rest: &[&str]) -> bool {
    let is_context =
        line.strip_prefix("Context: ") == Some(CONTEXT_MARK) || line.starts_with("Untrusted context (metadata");
    is_context && rest.first() != Some(&"<active_memory_plugin>")
}

/// `text` without a leading `[Sat 2027-01-02 09:30 UTC]`.
fn without_stamp(text: &str) -> &str {
    const DAYS: [&str; 7] = ["Mon ", "Tue ", "Wed ", "Thu ", "Fri ", "Sat ", "Sun "];
    let is_stamp = |header: &str| DAYS.iter().any(|day| header.starts_with(day)) && has_date(header);
    bracketed(text).filter(|(header, _)| is_stamp(header)).map_or(text, |(_, rest)| rest)
}

fn bracketed(text: &str) -> Option<(&str, &str)> {
    let (header, rest) = text.strip_prefix('[')?.split_once(']')?;
    (!header.contains('\n')).then(|| (header, rest.trim_start()))
}

fn has_date(header: &str) -> bool {
    header
        .split(' ')
        .any(|word| word.get(..10).is_some_and(|date| date.contains('-') && date.parse::<jiff::civil::Date>().is_ok()))
}
