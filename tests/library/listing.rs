//! Which sessions are listed, in what order, and what an id means.

use token_optimizer::{Query, Scope};

use crate::support::Home;

#[test]
fn one_list_holds_every_runtime() {
    let home = Home::of_fixture("opencode/auth-retry");
    home.load("openclaw/auth-retry");
    home.repo();
    let mut session = home.transcript("aaaa1111");
    session.work("Round invoice totals to cents.", "src/invoice.py", "Totals are rounded now.");
    let found = home.sessions().list(&Query { scope: Scope::All, ..Query::default() }).unwrap();
    let mut runtimes: Vec<_> = found.items.iter().map(|item| item.session.runtime.as_str()).collect();
    runtimes.sort_unstable();
    assert_eq!(runtimes, ["claude", "openclaw", "opencode"]);
    assert_eq!(home.brief("aaaa").state.changed_files(), ["src/invoice.py"]);
    home.hook("claude", &session.on_stop());
    assert_eq!(home.sessions().checkpoints_of(&session.key()).unwrap().items.len(), 1);
}
