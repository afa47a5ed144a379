//! Command hooks, in the layout that Claude Code and Codex share: `hooks.<event>[group].hooks[handler]`.

use serde_json::{Value, json};

use super::json::Document;
use super::{Binary, Goal};

/// One event that we listen to.
#[derive(Debug, Clone, Copy)]
pub struct Hook {
    /// The runtime's name for it.
    pub event: &'static str,
    /// The tools that it is limited to.
    pub matcher: Option<&'static str>,
    /// Seconds after which the runtime gives up on us.
    pub timeout: u64,
}

impl Hook {
    /// Every occurrence of `event`, with a little more time than our own deadline.
    pub const fn on(event: &'static str) -> Self {
        Self { event, matcher: None, timeout: 10 }
    }
}

/// Our hooks in one file.
#[derive(Debug, Clone)]
pub struct Hooks {
    /// The command line of each.
    pub command: String,
    /// The events.
    pub events: &'static [Hook],
}

/// Where a hook, ours or not, stands in its file.
#[derive(Debug, Clone, Copy)]
pub struct Handler<'a> {
    /// The event.
    pub event: &'a str,
    /// The place of its group among the event's.
    pub group: usize,
    /// Its place in the group.
    pub index: usize,
    /// Its group's matcher.
    pub matcher: Option<&'a str>,
    /// Its definition.
    pub value: &'a Value,
    /// Whether it is the only one in its group.
    alone: bool,
}

impl<'a> Handler<'a> {
    /// Every hook in `settings`, in order within each event.
    pub fn all(settings: &'a Value) -> Vec<Self> {
        let list = |value: &'a Value| value.as_array().map_or(&[][..], Vec::as_slice);
        let mut all = Vec::new();
        for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
            for (group, fields) in list(groups).iter().enumerate() {
                let (handlers, matcher) = (list(&fields["hooks"]), fields["matcher"].as_str());
                let alone = handlers.len() == 1;
                let handler = |(index, value)| Self { event, group, index, matcher, value, alone };
                all.extend(handlers.iter().enumerate().map(handler));
            }
        }
        all
    }

    /// The program that it runs, if the hook is ours.
    pub fn binary(&self) -> Option<Binary> {
        Binary::of_hook_command(self.value["command"].as_str()?).filter(Binary::has_our_name)
    }

    /// The path of what goes when this hook does.
    fn path(&self) -> Vec<String> {
        let path = ["hooks", self.event, &self.group.to_string(), "hooks", &self.index.to_string()].map(str::to_owned);
        path[..if self.alone { 3 } else { 5 }].to_vec()
    }
}

impl Hooks {
    /// Whether `handler` is one of ours, of this release or an earlier one.
    pub fn owns(&self, handler: &Handler<'_>) -> bool {
        handler.value["command"] == *self.command || handler.binary().is_some()
    }

    /// Those of our hooks in `settings` that `goal` takes out. An install keeps the first of each event that it needs.
    pub fn surplus<'a>(&self, settings: &'a Value, goal: Goal) -> Vec<Handler<'a>> {
        let mut needed: Vec<_> =
            self.events.iter().map(|hook| hook.event).filter(|_| goal != Goal::Uninstall).collect();
        let mut is_needed =
            |event| needed.iter().position(|&other| other == event).map(|at| needed.remove(at)).is_some();
        Handler::all(settings).into_iter().filter(|handler| self.owns(handler) && !is_needed(handler.event)).collect()
    }

    /// The text of a file that holds these hooks and nothing else.
    pub fn file(&self, description: &str) -> String {
        let events = self.events.iter().map(|hook| (hook.event, json!([self.group(hook)])));
        format!("{:#}\n", json!({"description": description, "hooks": Value::from_iter(events)}))
    }

    pub(super) fn edit(&self, document: &mut Document<'_>, goal: Goal) -> Result<(), String> {
        while let Some(path) = self.surplus(&document.value()?, goal).last().map(Handler::path) {
            document.remove(&path)?;
        }
        for hook in self.events.iter().filter(|_| goal != Goal::Uninstall) {
            let (settings, group) = (document.value()?, self.group(hook));
            // Codex's approval of a hook is tied to its place, so ours is repaired where it is and a new one goes last.
            match Handler::all(&settings).iter().find(|old| old.event == hook.event && self.owns(old)) {
                Some(old) => document.put(&old.path(), if old.alone { &group } else { &group["hooks"][0] })?,
                None => document.push(&["hooks".to_owned(), hook.event.to_owned()], &group)?,
            }
        }
        Ok(())
    }

    fn group(&self, hook: &Hook) -> Value {
        let mut group = json!({"hooks": [{"type": "command", "command": self.command, "timeout": hook.timeout}]});
        if let Some(matcher) = hook.matcher {
            group["matcher"] = matcher.into();
        }
        group
    }
}
