//! The entry point that runtimes call: one reply or none, within a deadline, whatever happens.

use std::io::{self, Write};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{env, panic, thread};

use token_optimizer::{Environment, RUNTIMES, Settings};

const DEADLINE: Duration = Duration::from_millis(7500);
/// What is left of eight seconds, for saying in the log that the deadline passed.
const LAST_WORDS: Duration = Duration::from_millis(300);
const STACK: usize = 8 << 20;

/// Answers the hook call if the arguments name one, and says whether they did.
pub fn run_if_called() -> bool {
    let args: Vec<String> = env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    let mut operands =
        args.iter().enumerate().filter(|&(at, arg)| !arg.starts_with('-') && (at == 0 || args[at - 1] != "--runtime"));
    let (command, operand) =
        (operands.next().map(|(_, arg)| arg.as_str()), operands.next().map(|(_, arg)| arg.clone()));
    if !matches!(command, Some("hook" | "prompt-continuity")) || args.iter().any(|arg| arg == "--help" || arg == "-h") {
        return false;
    }
    let flag = args.windows(2).find(|pair| pair[0] == "--runtime").map(|pair| pair[1].as_str());
    let flag = flag.or_else(|| args.iter().find_map(|arg| arg.strip_prefix("--runtime="))).map(str::to_owned);
    panic::set_hook(Box::new(|_| {}));
    let _ = panic::catch_unwind(|| answer(operand.or(flag), command == Some("prompt-continuity")));
    true
}

fn answer(runtime: Option<String>, prompts_only: bool) {
    // Even reading the settings can hang, on a home folder that is not answering.
    let (opened, replied) = (mpsc::channel(), mpsc::channel());
    let _ = thread::Builder::new().stack_size(STACK).spawn(move || {
        let Ok(env) = Environment::from_process() else { return };
        let (mut settings, _) = Settings::load(&env, &RUNTIMES);
        // The selection is for commands. Hints draw on `hint_sources`.
        let selected = settings.runtime.take().filter(|_| prompts_only);
        let runtime = runtime.or(selected).unwrap_or_else(|| if prompts_only { RUNTIMES[0] } else { "" }.to_owned());
        let sessions = Arc::new(token_optimizer::open_with(env, settings).with_program(env::current_exe().ok()));
        let _ = opened.0.send((Arc::clone(&sessions), runtime.clone()));
        let input = io::stdin().lock();
        let _ = replied.0.send(if prompts_only {
            sessions.prompt_hook(&runtime, input)
        } else {
            sessions.hook(&runtime, input)
        });
    });
    let fault = match replied.1.recv_timeout(DEADLINE) {
        Ok(reply) => return reply.into_iter().for_each(|reply| drop(writeln!(io::stdout(), "{reply}"))),
        Err(mpsc::RecvTimeoutError::Timeout) => "the hook ran past its deadline",
        Err(mpsc::RecvTimeoutError::Disconnected) => "the hook panicked",
    };
    let (logged, done) = mpsc::channel::<()>();
    let _ = thread::Builder::new().spawn(move || {
        opened.1.try_iter().for_each(|(sessions, runtime)| sessions.log_fault(&runtime, fault));
        drop(logged);
    });
    let _ = done.recv_timeout(LAST_WORDS);
}
