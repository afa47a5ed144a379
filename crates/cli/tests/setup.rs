//! The `setup` command. What it does to files is tested through the library.
// Elsewhere the platform's folders cannot be moved by variables.
#![cfg(unix)]

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// A home folder with Claude Code, one session of it, and Codex.
fn home() -> TempDir {
    let home = TempDir::new().unwrap();
    let row = |kind: &str, uuid: &str, parent: Option<&str>, text: &str| {
        let message = json!({"role": kind, "content": [{"type": "text", "text": text}]});
        json!({"type": kind, "uuid": uuid, "parentUuid": parent, "sessionId": "s1", "cwd": "/home/dev/shop",
               "timestamp": "2027-01-02T09:20:00Z", "message": message})
    };
    let prompt = row("user", "a", None, "Make the token refresh in src/auth.py retry with backoff.");
    let reply = row("assistant", "b", Some("a"), "It now retries three times, with full jitter.");
    let project = home.path().join(".claude/projects/-home-dev-shop");
    fs::create_dir_all(&project).unwrap();
    fs::create_dir(home.path().join(".codex")).unwrap();
    fs::write(project.join("16ef556a-77ef-45e4-821e-789c01cedbf2.jsonl"), format!("{prompt}\n{reply}\n")).unwrap();
    home
}

/// The exit status, stdout and stderr.
fn run(home: &TempDir, words: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_token-optimizer"));
    command.args(words.split(' ')).env_clear().env("HOME", home.path()).current_dir(home.path());
    let out = command.env("TOKEN_OPTIMIZER_HOME", home.path().join("ours")).stdin(Stdio::null()).output().unwrap();
    (out.status.code().unwrap(), String::from_utf8(out.stdout).unwrap(), String::from_utf8(out.stderr).unwrap())
}

fn report(home: &TempDir, words: &str) -> Value {
    serde_json::from_str(&run(home, &format!("{words} --json")).1).unwrap()
}

fn states(home: &TempDir) -> Vec<Value> {
    report(home, "setup --status")["runtimes"].as_array().unwrap().iter().map(|it| it["state"].clone()).collect()
}

#[test]
fn nothing_is_written_without_consent() {
    let home = home();
    for (words, status, says) in [
        ("setup", 2, "Hints cross runtimes"),
        ("setup --json", 2, "add --dry-run or --yes"),
        ("setup --yes --dryrun", 2, "unexpected argument"),
        ("setup --yes --dry-run", 0, "+  \"hooks\": {"),
        ("setup --purge", 2, "will be erased"),
        ("setup --status", 0, "openclaw: not found"),
    ] {
        let (code, stdout, stderr) = run(&home, words);
        assert!(code == status && (stdout.contains(says) || stderr.contains(says)), "{words}: {stdout}{stderr}");
        assert!([".claude/settings.json", ".codex/hooks.json", "ours"].iter().all(|it| !home.path().join(it).exists()));
    }
}

#[test]
fn it_installs_where_a_runtime_is_found_and_saves_every_session() {
    let home = home();
    let (code, stdout, _) = run(&home, "setup-smart-compact --yes");
    assert!(code == 0 && stdout.contains("Installed in claude, codex. Saved 1 checkpoint."), "{stdout}");
    assert_eq!(stdout.matches("Trust all and continue").count(), 1, "{stdout}");
    assert_eq!(states(&home), ["installed", "installed", "not_installed", "not_installed"]);
    assert_eq!(report(&home, "setup")["runtimes"][0]["changes"], json!([]));

    assert_eq!(run(&home, "setup --purge --yes --runtime claude").0, 2);
    run(&home, "setup --uninstall --yes");
    assert_eq!(states(&home), ["not_installed"; 4]);
    assert_eq!(report(&home, "list-checkpoints --all")["checkpoints"].as_array().unwrap().len(), 1);
    assert_eq!(report(&home, "setup --uninstall --purge --yes")["purged"], true);
    assert!(!home.path().join("ours/data").exists());
}

#[test]
fn one_runtimes_bad_file_fails_the_command_but_not_the_others() {
    let home = home();
    fs::write(home.path().join(".claude/settings.json"), "{\"a\" 1}").unwrap();
    let (code, stdout, stderr) = run(&home, "setup --yes");
    assert!(code == 1 && stdout.contains("Installed in codex."), "{stdout}");
    assert!(stderr.contains("claude was left alone") && stderr.contains("settings.json: not valid JSON"), "{stderr}");
}

#[test]
fn with_no_runtime_it_fails_unless_one_is_named() {
    let home = TempDir::new().unwrap();
    assert_eq!(run(&home, "setup --yes").0, 1);
    assert_eq!(run(&home, "setup --yes --runtime opencode").0, 0);
    assert_eq!(states(&home)[3], "installed");
}

#[test]
fn a_dry_run_does_not_show_a_key_that_is_next_to_the_change() {
    let home = home();
    let key = format!("sk-ant-api03-{}", "Zq8x3Lm9".repeat(8));
    fs::write(home.path().join(".claude/settings.json"), format!("{{\n  \"apiKey\": \"{key}\"\n}}\n")).unwrap();
    let stdout = run(&home, "setup --dry-run").1;
    assert!(stdout.contains("apiKey") && !stdout.contains(&key), "{stdout}");
}
