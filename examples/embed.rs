//! Lists your sessions, and briefs the one that matches the words given, or else the newest.
//!
//! ```sh
//! cargo run --example embed -- token refresh
//! ```

use std::error::Error;
use std::io::{self, Write};

use token_optimizer::{Budget, Query, Sessions};

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    report(&token_optimizer::open()?, &words.join(" "), io::stdout().lock())
}

fn report(sessions: &Sessions, words: &str, mut out: impl Write) -> Result<(), Box<dyn Error>> {
    let listed = sessions.list(&Query::default())?;
    for found in &listed.items {
        writeln!(out, "{:8} {}  {}", found.session.runtime, found.session.short_id(), found.title)?;
    }
    // A store that cannot be read does not fail the list, so say that the list may be short.
    for problem in &listed.problems {
        writeln!(out, "could not read {problem}")?;
    }

    let chosen = if words.is_empty() {
        listed.items.into_iter().next()
    } else {
        sessions.search(words, &Query::default(), &|_, _| {})?.items.into_iter().next().map(|found| found.candidate)
    };
    let point = sessions.open(&chosen.ok_or("no session to brief")?.session)?;
    Ok(writeln!(out, "\n{}", sessions.brief(&*point, Budget::DEFAULT).context)?)
}

#[test]
fn lists_all_and_briefs_the_match() -> Result<(), Box<dyn Error>> {
    let home = tempfile::tempdir()?;
    let (store, now) = (home.path().join(".claude/projects/-shop"), jiff::Timestamp::now());
    std::fs::create_dir_all(&store)?;
    for (id, prompt) in [("aaaaaaaa", "Retry the token refresh on timeouts."), ("bbbbbbbb", "Round invoices to cents.")]
    {
        let message = serde_json::json!({"role": "user", "content": prompt});
        let row = serde_json::json!({"type": "user", "uuid": id, "cwd": "/shop", "timestamp": now, "message": message});
        std::fs::write(store.join(format!("{id}-0000-4000-8000-000000000000.jsonl")), format!("{row}\n"))?;
    }
    let mut out = Vec::new();
    report(&token_optimizer::open_in(token_optimizer::Environment::at(home.path()))?, "token refresh", &mut out)?;
    let out = String::from_utf8(out)?;
    assert!(out.contains("bbbbbbbb  Round invoices to cents."), "{out}");
    assert!(out.contains("Goal: Retry the token refresh on timeouts."), "{out}");
    Ok(())
}
