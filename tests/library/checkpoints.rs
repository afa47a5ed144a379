//! When checkpoints are saved, which are kept, and what telemetry says of them.

use std::fs;

use serde_json::json;
use token_optimizer::{Ending, Scope, Trigger};

use crate::support::{Home, Transcript, assert_has, days, minutes, set_modified};

/// The triggers of the session's checkpoints, sorted.
fn triggers(home: &Home, session: &Transcript) -> Vec<String> {
    let found = home.sessions().checkpoints_of(&session.key()).unwrap();
    let mut names: Vec<_> = found.items.iter().map(|info| info.trigger.to_string()).collect();
    names.sort();
    names
}

#[test]
fn each_turn_overwrites_one_file_and_each_session_has_its_own() {
    let home = Home::new();
    let mut pair = [home.session("aaaa1111"), home.session("bbbb2222")];
    for turn in 0..3 {
        for session in &mut pair {
            home.hook("claude", &session.work("More.", &format!("{}-{turn}.py", session.id), "Done.").on_stop());
        }
    }
    for session in &pair {
        assert_eq!(triggers(&home, session), ["stop"]);
        let before = home.brief(&session.id);
        fs::remove_file(&session.path).unwrap();
        assert_eq!([(); 2].map(|()| home.brief(&session.id).context), [before.context.as_str(); 2]);
    }
    assert_eq!(home.listed().len(), 2);
    assert_eq!(home.sessions().search("invoice", &Default::default(), &|_, _| {}).unwrap().items.len(), 2);
}

#[test]
fn saving_reads_only_what_was_appended() {
    let home = Home::new();
    let mut session = home.past_session("aaaa1111");
    session.work("Add a zeppelin.", "a.py", "Added.").work("More.", "b.py", "Done.");
    home.hook("claude", &session.on_stop());
    // Reading this part again would meet the change.
    fs::write(&session.path, fs::read_to_string(&session.path).unwrap().replace("zeppelin", "gondolas")).unwrap();
    home.hook("claude", &session.work("Add a kite.", "c.py", "Added.").on_stop());
    assert_has(&fs::read_to_string(&home.storing("latest.json")[0]).unwrap(), &["zeppelin", "kite"], &["gondolas"]);
}

#[test]
fn errors_interrupts_compaction_and_fanning_out_each_save_one() {
    let mut home = Home::new();
    let session = home.session("aaaa1111");
    for (event, fields) in [
        ("StopFailure", json!({"error": "rate_limit", "last_assistant_message": "Limit reached"})),
        ("Interrupt", json!({})),
        ("PreCompact", json!({})),
        ("PreToolUse", json!({"tool_name": "Agent"})),
        ("PreToolUse", json!({"tool_name": "Agent"})),
    ] {
        home.now += minutes(1) / 10;
        home.hook("claude", &session.hook(event, fields));
    }
    assert_eq!(triggers(&home, &session), ["compaction", "delegation", "error", "interrupt"]);
    assert_eq!(home.sessions().open_checkpoint(None, "error").unwrap().state().ending, Ending::Limit);
}

#[test]
fn each_fill_mark_saves_one_as_it_is_crossed() {
    let mut home = Home::new();
    let mut session = home.session("aaaa1111");
    for percent in [10, 21, 25, 36, 51, 52, 66, 81, 95] {
        home.now += minutes(1);
        session.usage(Transcript::COMPACTS_AT * percent / 100).work("More.", "a.py", "Done.");
        home.hook("claude", &session.on_stop());
    }
    assert_eq!(triggers(&home, &session), ["fill-20", "fill-35", "fill-50", "fill-65", "fill-80", "stop"]);
}

#[test]
fn a_last_reply_that_is_not_on_disk_yet_is_saved_once() {
    let home = Home::new();
    let mut session = home.transcript("aaaa1111");
    let stop = session.hook("Stop", json!({"last_assistant_message": "Rounded half to even."}));
    for is_on_disk in [false, true] {
        _ = if is_on_disk {
            session.reply("Rounded half to even.")
        } else {
            session.prompt("Round tax.").edit("tax.py")
        };
        home.hook("claude", &stop);
        let saved = home.sessions().open_checkpoint(None, "stop").unwrap();
        assert_eq!((saved.state().passages.len(), saved.state().ending), (2, Ending::Finished));
    }
}

#[test]
fn an_empty_trivial_or_damaged_transcript_never_replaces_a_good_checkpoint() {
    let greeting = json!({"type": "user", "message": {"content": "hi"}}).to_string() + "\n";
    for rewritten in ["", &greeting, "\0\0\0garbage\n"] {
        let home = Home::new();
        let session = home.session("aaaa1111");
        home.hook("claude", &session.on_stop());
        fs::write(&session.path, rewritten).unwrap();
        home.hook("claude", &session.on_stop());
        let brief = home.brief(&session.id);
        assert_eq!(brief.state.changed_files(), ["src/invoice.py"], "{rewritten:?}");
        assert_eq!(brief.context.contains("damaged"), rewritten.contains("garbage"), "{}", brief.context);
        assert_eq!(home.listed(), ["aaaa1111"]);
    }
}

#[test]
fn rewound_work_does_not_come_back_from_an_older_checkpoint() {
    let home = Home::new();
    let mut session = home.session("aaaa1111");
    let fork = session.parent.clone();
    session.work("Try floats.", "floats.py", "Tried.").work("Try again.", "floats.py", "Tried.");
    home.sessions().checkpoint(&session.key(), None).unwrap();
    session.parent = fork;
    home.hook("claude", &session.work("Use decimals.", "decimals.py", "Done.").on_stop());
    fs::remove_file(&session.path).unwrap();
    assert_has(&home.brief(&session.id).context, &["decimals"], &["floats"]);
}

#[test]
fn a_milestone_of_any_name_resumes_as_it_was() {
    let home = Home::new();
    let mut session = home.session("aaaa1111");
    let names = ["before refactor", "../../up", "发布前", "发布后"];
    for name in names {
        let file = home.sessions().checkpoint(&session.key(), Some(name)).unwrap().file;
        assert!(home.stored_files().contains(&file));
        session.work("More.", "later.py", "Done.");
    }
    for (turns, name) in (1..).zip(names) {
        let point = home.sessions().open_checkpoint(None, name).unwrap();
        assert_eq!((point.trigger(), point.state().turns), (Trigger::Milestone(name.to_owned()), turns));
    }
    for unknown in ["never-saved", ""] {
        assert!(home.sessions().open_checkpoint(None, unknown).is_err(), "{unknown:?}");
    }
    assert!(home.sessions().checkpoint(&session.key(), Some(" ")).is_err());
}

#[test]
fn the_moment_before_a_compaction_resumes_without_hooks() {
    let home = Home::new();
    let mut session = home.session("aaaa1111");
    session.compact("Summary.").work("More.", "later.py", "Done.");
    let point = home.sessions().open_checkpoint(Some(&session.key()), "compaction").unwrap();
    assert_eq!(point.state().changed_files(), ["src/invoice.py"]);
}

#[test]
fn retention_spares_the_newest_and_milestones() {
    let mut home = Home::new();
    let session = home.set("TOKEN_OPTIMIZER_CHECKPOINT_RETENTION_MAX", "2").session("aaaa1111");
    home.sessions().checkpoint(&session.key(), Some("kept")).unwrap();
    for _ in 0..6 {
        home.now += minutes(1);
        home.sessions().checkpoint(&session.key(), None).unwrap();
    }
    assert_eq!(triggers(&home, &session), ["manual", "manual", "manual", "milestone-kept"]);
    let newest = home.now;
    home.now += days(8);
    home.hook("claude", &home.transcript("bbbb2222").on_start("startup"));
    assert_eq!(triggers(&home, &session), ["manual", "milestone-kept"]);
    assert_eq!(home.sessions().list_checkpoints(&Scope::All).unwrap().items[0].created, newest);
}

#[test]
fn saving_every_session_skips_only_those_that_have_a_current_checkpoint() {
    let home = Home::new();
    let (mut first, _) = (home.session("aaaa1111"), home.session("bbbb2222"));
    let save_all = || {
        let saved = home.sessions().checkpoint_all(&|_, _| {}).unwrap().items;
        saved.iter().for_each(|file| set_modified(file, home.now));
        saved
    };
    let saved = save_all();
    assert_eq!((saved.len(), save_all().len()), (2, 0));
    first.at(home.now).work("More.", "a.py", "Done.");
    assert_eq!(save_all().len(), 1);
    // A full disk leaves the session's folder behind with nothing in it.
    set_modified(&first.path, home.now - days(400));
    saved.iter().for_each(|file| fs::remove_file(file).unwrap());
    assert_eq!(save_all().len(), 2);
}

#[test]
fn telemetry_records_only_when_it_is_on() {
    let mut home = Home::new();
    let (session, _) = (home.session("aaaa1111"), home.session("bbbb2222"));
    home.hook("claude", &session.on_stop());
    assert!(home.sessions().checkpoint_stats(7).unwrap().is_none() && home.storing("telemetry").is_empty());

    home.set("TOKEN_OPTIMIZER_CHECKPOINT_TELEMETRY", "true").hook("claude", &session.on_stop());
    // What a full disk or a kill leaves of an entry must not take the next one with it.
    let log = home.storing("telemetry").remove(0);
    fs::write(&log, [fs::read(&log).unwrap(), b"{\"at\":\"\xe2".to_vec()].concat()).unwrap();
    home.now += days(2);
    home.sessions().checkpoint(&session.key(), Some("release")).unwrap();
    let stats = home.sessions().checkpoint_stats(7).unwrap().unwrap();
    assert_eq!((stats.count, stats.latest, stats.sessions, stats.sessions_covered), (2, Some(home.now), 2, 1));
    assert_eq!(json!(stats.by_trigger), json!({"milestone": 1, "stop": 1}));
    assert_eq!(home.sessions().checkpoint_stats(1).unwrap().unwrap().count, 1);
}

#[cfg(unix)]
#[test]
fn all_that_is_stored_is_for_the_owner_only() {
    use std::os::unix::fs::PermissionsExt;

    let mut home = Home::new();
    let session = home.set("TOKEN_OPTIMIZER_CHECKPOINT_TELEMETRY", "true").session("aaaa1111");
    for input in [session.on_start("startup"), session.on_stop(), json!(null)] {
        home.hook("claude", &input);
    }
    assert!(home.stored_files().len() >= 5);
    for file in home.stored_files() {
        for path in file.ancestors().take_while(|path| path.to_string_lossy().contains("token-optimizer")) {
            assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
        }
    }
}
