//! `mcp`.

use std::io::{self, IsTerminal};

use clap::Args;

use super::Context;
use crate::failure::Outcome;
use crate::output;

/// Serve this project's sessions to an agent over MCP, on stdin and stdout
#[derive(Args)]
#[command(after_help = "Examples:
  token-optimizer setup --mcp
  claude mcp add --scope user token-optimizer -- token-optimizer mcp")]
pub struct Mcp {}

impl Mcp {
    pub fn run(self, context: &Context) -> Outcome {
        if io::stdin().is_terminal() {
            output::note("Waiting for an MCP client on stdin. `token-optimizer setup --mcp` registers this server.");
        }
        crate::mcp::serve(&context.sessions)
    }
}
