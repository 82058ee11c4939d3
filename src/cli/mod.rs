//! The command line: it turns arguments into engine requests, and reports into text or JSON.

mod arguments;
mod build;
mod compare;
mod devices;
mod figure;
mod info;
mod manual;
mod programs;
mod progress;
mod run;
mod self_test;
mod steps;
mod tuning;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use serde_json::json;

use crate::error::{Error, Result};
use crate::{formats, opencl, platform};
use arguments::{Arguments, Command};

/// What a command found, in both forms.
struct Answer {
    text: String,
    json: serde_json::Value,
    /// The exit status. Its causes are in the answer, or have been printed.
    status: u8,
}

impl Answer {
    fn of_text(text: String) -> Self {
        Self { text, json: json!({}), status: 0 }
    }
}

pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|word| word == opencl::WORKER_COMMAND) {
        return if opencl::serve().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    platform::allow_many_files();
    // On Windows, it is left to each program to expand `*.tif`.
    let Arguments { command, files } = Arguments::parse_from(wild::args_os());
    // Workers end by themselves when their parent does.
    platform::on_interrupt(|status| {
        let _no_new_files = formats::remove_unfinished_files();
        std::process::exit(status);
    });

    let as_json = command.as_ref().is_some_and(Command::wants_json);
    let answer = match command {
        Some(command) => answer(command),
        None => open_window(files),
    };
    let answer = answer.unwrap_or_else(|error| {
        tell(&error);
        Answer { text: String::new(), json: json!({ "error": error.to_string() }), status: exit_status(&error) }
    });
    let text = if as_json { format!("{:#}\n", answer.json) } else { answer.text };
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => ExitCode::FAILURE,
        _ => ExitCode::from(answer.status),
    }
}

#[cfg(feature = "app")]
fn open_window(files: Vec<PathBuf>) -> Result<Answer> {
    platform::close_own_console();
    if let Err(error) = crate::app::run(files) {
        let advice = "The window needs OpenGL, which comes with a graphics driver.";
        platform::alert_without_console(&format!("{error}\n\n{advice}"));
        return Err(error);
    }
    Ok(Answer::of_text(String::new()))
}

#[cfg(not(feature = "app"))]
fn open_window(_files: Vec<PathBuf>) -> Result<Answer> {
    Err(Error::Usage("This build of Greyscope has no window. `greyscope --help` lists its commands.".into()))
}

fn answer(command: Command) -> Result<Answer> {
    match command {
        Command::Devices { details, timeout, .. } => devices::list(details, timeout.timeout),
        Command::Steps { .. } => Ok(steps::list()),
        Command::Info { inputs, .. } => info::describe(&inputs),
        Command::Run(arguments) => run::run(arguments),
        Command::Figure(arguments) => figure::figure(arguments),
        Command::Compare(arguments) => compare::compare(arguments),
        Command::Build(arguments) => build::build(arguments),
        Command::SelfTest(arguments) => self_test::self_test(arguments),
        Command::Completions { shell } => Ok(manual::completions(shell)),
        Command::ManPages { folder } => manual::man_pages(&folder),
        Command::GpuPrograms => programs::list(),
    }
}

fn exit_status(error: &Error) -> u8 {
    if matches!(error, Error::Usage(_)) { 2 } else { 1 }
}

/// Notices and errors go to stderr, which may have been closed.
fn tell(message: impl Display) {
    writeln!(io::stderr(), "{message}").ok();
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// Columns of the width that their cells need.
fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cells: Vec<String> =
            row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column))).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
