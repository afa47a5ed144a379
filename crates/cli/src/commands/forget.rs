//! `forget`.

use clap::Args;
use serde_json::json;
use token_optimizer::text::count;
use token_optimizer::{Project, Query, SessionKey};

use super::{Context, place};
use crate::failure::{Failure, Outcome};
use crate::output;

/// Erase sessions from our checkpoints, index and logs, for good. The runtime's own transcripts stay
#[derive(Args)]
#[command(
    after_help = "Examples:\n  token-optimizer forget 16ef556a\n  token-optimizer forget --project ~/clients/acme --yes"
)]
pub struct Forget {
    /// Numbers from the list, or session ids
    #[arg(value_name = "N|ID", required_unless_present = "project", conflicts_with = "project")]
    sessions: Vec<String>,
    /// Every session of this folder's project [default: this one]
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".")]
    project: Option<String>,
    /// Do not ask before forgetting a whole project
    #[arg(long)]
    yes: bool,
}

impl Forget {
    pub fn run(self, context: &Context) -> Outcome {
        let (sessions, mut unread) = (&context.sessions, Vec::new());
        // This cannot be undone, so a number is never taken from a list that the user has not seen.
        if self.sessions.iter().any(|name| place(name).is_some()) && !sessions.has_shown_list() {
            return Err(Failure::Usage(
                "no list was shown here lately; run `token-optimizer resume-lean` first, or give an id".to_owned(),
            ));
        }
        let mut keys: Vec<SessionKey> =
            self.sessions.iter().map(|name| context.session(name, &Query::default())).collect::<Outcome<_>>()?;
        if let Some(folder) = &self.project {
            let project = Project::of(&sessions.env().expand(folder).to_string_lossy());
            let found = sessions.sessions_of(&project)?;
            if found.items.is_empty() {
                return Err(output::nothing(format!("{} has no sessions", project.root), found.problems));
            }
            (keys, unread) = (found.items.into_iter().map(|found| found.session).collect(), found.problems);
            if !self.yes
                && !output::confirm(&format!("Forget {} of {}?", count(keys.len(), "session"), project.name()))?
            {
                return Err(Failure::Failed("nothing was forgotten".to_owned()));
            }
        }
        sessions.forget(&keys)?;
        output::problems(&unread);
        if context.json {
            return output::json(&json!({"forgotten": keys, "problems": output::messages(&unread)}));
        }
        keys.iter().try_for_each(|key| {
            output::line(format_args!("Forgot {}", token_optimizer::redact::clean_line(&key.to_string(), 200)))
        })
    }
}
