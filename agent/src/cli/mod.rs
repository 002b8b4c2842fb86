//! The command line: a file a command, arguments in, text or JSON out.

mod output;

use std::process::ExitCode;

use clap::Parser;

use output::Output;

#[derive(Parser)]
#[command(name = "mill-agent", version, about)]
struct Cli {
    #[command(flatten)]
    output: Output,
}

/// Runs the command that this process's arguments name.
pub fn run() -> ExitCode {
    Cli::parse();
    ExitCode::SUCCESS
}
