//! Exit codes, streams and colour.

use crate::support::Home;

#[test]
fn exit_1_is_not_found_and_2_a_usage_error() {
    let home = Home::live();
    home.transcript("aaaa1111").work("Round invoice totals to cents.", "src/invoice.py", "Totals are rounded now.");
    assert_eq!(home.run(&["resume-lean", "--json"]).json()["candidates"][0]["session_id"], "aaaa1111");
    assert!(home.run(&["resume-lean", "bbbb2222"]).failed(1).contains("bbbb2222"));
    assert!(home.run(&["resume-lean", "--nonsense"]).failed(2).contains("--nonsense"));
}
