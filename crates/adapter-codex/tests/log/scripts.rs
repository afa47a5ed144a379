//! Code mode.

use serde_json::{Value, json};

use crate::support::*;

const TWO: &str = "const rs = await Promise.all(['a', 'b'].map(cmd => tools.exec_command({cmd})))";
const PATCH: &str = r"await tools.apply_patch('*** Begin Patch\n*** Add File: x.py\n*** End Patch');";
const PLAN: &str = "const steps = [{step: 'a', status: 'pending'}]; await tools.update_plan({plan: steps});";

fn printed(id: &str, header: &str, blocks: &[&str]) -> Row {
    let header = format!("Script {header}\nOutput:\n");
    output(id, [&[&*header], blocks].concat().iter().map(|text| json!({"text": text})).collect::<Value>())
}

/// The events without those of the scripts and waits themselves, whose ids are one letter.
#[track_caller]
fn steps(rows: &[Row]) -> Vec<String> {
    events(rows).into_iter().filter(|line| line.starts_with('$') || !line[1..].starts_with(' ')).collect()
}

#[test]
fn with_items_only_the_plan_is_taken_from_the_source() {
    let prompt = |id| item("UserMessage", json!({"id": id, "content": [{"text": "go"}]}));
    let script = custom("s", "exec", &format!("{PLAN} {TWO}"));
    let rows = [prompt("u"), script, ran("exec-1", "b", 1), printed("s", "completed", &[])];
    assert_eq!(steps(&rows), ["user go", "s#0 todos a:Pending", "$ b Failed(Some(1))", "s#0 Succeeded"]);
    // A migrated file has items for its messages only.
    assert_eq!(steps(&[prompt("item-1"), custom("s", "exec", TWO)]), ["user go", "s#0 $ a", "s#1 $ b"]);
}

#[test]
fn an_exit_code_is_known_only_if_it_was_printed() {
    let (ok, bad) = (r#"{"exit_code":0,"output":"A"}"#, r#"{"exit_code":1,"output":"B"}"#);
    let cases: [(&[&str], [&str; 2]); 4] = [
        (&[ok, "a label", bad], ["s#0 Succeeded A", "s#1 Failed(Some(1)) B"]),
        (&["A", r#"{"exit_code":1}"#], ["s#0 Unrecorded A", r#"s#1 Unrecorded {"exit_code":1}"#]),
        (&["A and B"], ["s#0 Unrecorded", "s#1 Unrecorded"]),
        (&[bad], ["s#0 Unrecorded", "s#1 Unrecorded"]),
    ];
    for (blocks, expected) in cases {
        assert_eq!(steps(&[custom("s", "exec", TWO), printed("s", "completed", blocks)])[2..], expected);
    }
}

#[test]
fn a_command_is_followed_through_waits_and_polls() {
    let rows = [
        custom("s", "exec", "text(await tools.exec_command({cmd: 'make'}))"),
        output("s", "Script running with cell ID 4\nOutput:\n"),
        started(),
        call("w", "wait", json!({"cell_id": "4"})),
        printed("w", "completed", &[r#"{"session_id":9,"output":""}"#]),
        custom("t", "exec", "text(await tools.write_stdin({session_id: 9}))"),
        printed("t", "completed", &[r#"{"exit_code":2,"output":"no"}"#]),
    ];
    assert_eq!(steps(&rows), ["s#0 $ make", "s#0 Running", "t#0 Other", "s#0 Failed(Some(2)) no", "t#0 Succeeded"]);
}

#[test]
fn a_recovered_patch_and_its_event_are_one_edit() {
    let ended =
        |path: &str| event("patch_apply_end", json!({"call_id": "exec-1", "success": true, "changes": {path: {}}}));
    let done = || printed("s", "completed", &["{}"]);
    assert_eq!(steps(&[custom("s", "exec", PATCH), ended("/shop/x.py"), done()]), ["s#0 edit x.py", "s#0 Succeeded"]);
    assert_eq!(steps(&[custom("s", "exec", PATCH), done()]), ["s#0 edit x.py", "s#0 Succeeded"]);
    let computed = custom("s", "exec", "await tools.apply_patch(build())");
    assert!(steps(&[computed, ended("/shop/y.py"), done()]).contains(&"edit /shop/y.py Succeeded".to_owned()));
}

#[test]
fn nothing_runs_after_a_patch_that_throws() {
    let script = || custom("s", "exec", &format!("{PLAN} {PATCH} await tools.exec_command({{cmd: 'rm y'}})"));
    let threw = |error: &str| printed("s", "failed", &[&format!("Script error:\n{error}")]);
    assert_eq!(
        steps(&[script(), threw("apply_patch verification failed: x")])[3..],
        ["s#0 Succeeded", "s#1 Failed(None)", "s#2 Refused"]
    );
    assert_eq!(steps(&[script(), threw("SyntaxError: x")])[3..], ["s#0 Refused", "s#1 Refused", "s#2 Refused"]);
    assert_eq!(steps(&[script(), threw("TypeError: x")])[3..], ["s#0 Unknown", "s#1 Unknown", "s#2 Unknown"]);
}
