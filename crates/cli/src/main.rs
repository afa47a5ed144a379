//! The `token-optimizer` command: arguments in, text out. Every decision is the library's.

mod commands;
mod failure;
mod hook;
mod launch;
mod mcp;
mod output;
mod picker;
mod table;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    // A hook must exit 0 whatever its arguments are, so it never meets the argument parser.
    if hook::run_if_called() {
        return ExitCode::SUCCESS;
    }
    commands::Cli::parse().run().map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
