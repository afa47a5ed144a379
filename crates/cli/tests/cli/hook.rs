//! A hook exits 0 with one valid reply or none, whatever it is given.

use std::io::Write;

use serde_json::Value;

use crate::support::{Home, RELATED, Ran, assert_has, context};

#[test]
fn bad_arguments_and_bad_input_are_silence() {
    let home = Home::live();
    let stop = home.session("aaaa1111").on_stop().to_string();
    for args in ["hook", "hook codx", "hook claude --nonsense extra", "--json hook --runtime", "prompt-continuity x y"]
    {
        assert_eq!(home.run_with(&args.split(' ').collect::<Vec<_>>(), &stop).reply(), Value::Null, "{args}");
    }
    for input in [&b""[..], b"{\"hook_event_name\":", b"\xff\xfe{\0}\0", "[".repeat(200_000).as_bytes()] {
        assert_eq!(home.run_with(&["hook", "claude"], input).reply(), Value::Null);
    }
    assert_has(&home.run(&["doctor"]).stdout, &["faults in hooks"], &[]);
}

#[test]
fn prompt_continuity_speaks_the_selected_dialect_and_draws_on_every_runtime() {
    let mut home = Home::live();
    let past = home.past_session("aaaa1111");
    for (selected, runtime) in [("", "claude"), ("opencode", "opencode")] {
        let input = home.set("TOKEN_OPTIMIZER_RUNTIME", selected).agent(runtime, "new").prompt(RELATED);
        let reply = home.run_with(&["prompt-continuity"], input.to_string()).reply();
        assert_has(context(&reply).unwrap(), &["aaaa1111"], &[]);
        assert_eq!(reply["context"].is_string(), runtime == "opencode");
    }
    home.set("TOKEN_OPTIMIZER_RUNTIME", "").run_with(&["prompt-continuity"], past.on_stop().to_string()).reply();
    assert!(home.storing("checkpoints").is_empty());
}

/// Runs a hook whose standard input stays open after `input`.
fn left_open(home: &Home, input: &str) -> Value {
    let mut child = home.command(&["hook", "claude"]).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(input.as_bytes()).unwrap();
    Ran::from(child.wait_with_output().unwrap()).reply()
}

#[test]
fn it_acts_on_the_first_complete_value() {
    let home = Home::live();
    home.past_session("aaaa1111");
    assert!(context(&left_open(&home, &home.agent("claude", "new").prompt(RELATED).to_string())).is_some());
}

#[test]
fn its_deadline_covers_reading() {
    let home = Home::live();
    assert_eq!(left_open(&home, "{\"hook_event_name\":"), Value::Null);
    assert_eq!(home.storing("deadline").len(), 1);
}

#[test]
fn sixteen_at_once_lose_nothing_and_say_a_thing_once() {
    let home = Home::live();
    let at_once = |calls: Vec<Value>| {
        let mut children: Vec<_> = calls.iter().map(|_| home.command(&["hook", "claude"]).spawn().unwrap()).collect();
        for (child, call) in children.iter_mut().zip(calls) {
            child.stdin.take().unwrap().write_all(call.to_string().as_bytes()).unwrap();
        }
        children.into_iter().map(|child| Ran::from(child.wait_with_output().unwrap()).reply()).collect::<Vec<_>>()
    };
    at_once((0..16).map(|number| home.session(&format!("session-{number}")).on_stop()).collect());
    assert_eq!(home.run(&["list-checkpoints"]).ok().lines().count(), 16);
    assert_eq!(home.run(&["search", "invoice", "--json"]).json()["candidates"].as_array().unwrap().len(), 16);

    home.past_session("aaaa1111");
    let replies = at_once(vec![home.agent("claude", "new").prompt(RELATED); 16]);
    assert_eq!(replies.iter().filter_map(context).count(), 1);
}
