//! What both binaries print: JSON on stdout for programs, and words on stderr for people.
//!
//! Whatever a model or a service wrote is shown, never obeyed: control characters are escaped. A closed
//! pipe is ignored, so that it cannot stop a run between an effect and its record.

pub mod data;

use std::{
    io::{Write, stderr, stdout},
    path::PathBuf,
    process::ExitCode,
};

use handoff_schemas::{Code, Problem, Status, check::is_hidden, json, result::Line};

/// The options of both binaries.
#[derive(Debug, clap::Args)]
pub struct Terminal {
    /// The folder that holds jobs/, runs/ and ledger/
    #[arg(long, global = true, env = "HANDOFF_HOME", default_value = ".", value_name = "DIR")]
    pub home: PathBuf,
    /// Print no progress, only results and errors
    #[arg(long, short, global = true)]
    pub quiet: bool,
}

/// Parses the command line. Wrong usage is reported like any other stop.
pub fn parse<T: clap::Parser>() -> Result<T, ExitCode> {
    T::try_parse().map_err(|error| {
        let _ = error.print();
        if !error.use_stderr() {
            return ExitCode::SUCCESS;
        }
        if error.kind() != clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
            let text = error.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            print_json(&Line::stopped(None, Problem::new(Code::Usage, cause, "see --help")));
        }
        exit_code([Status::Error])
    })
}

impl Terminal {
    pub fn note(&self, text: &str) {
        if !self.quiet {
            tell(text);
        }
    }

    /// Explains a stop to a person.
    pub fn explain(&self, problem: &Problem) -> Status {
        let Problem { code, message, hint } = problem;
        let label = if *code == Code::Waiting { "waiting".into() } else { format!("error[{code}]") };
        let mut text = format!("{label}: {message}\n\nhint: {hint}");
        let names_a_command = hint.contains("executor ") || hint.contains("planner ");
        if names_a_command && self.home.as_os_str() != "." && std::env::var_os("HANDOFF_HOME").is_none() {
            text += &format!("\n  (with --home {})", self.home.display());
        }
        tell(&text);
        code.status()
    }

    /// Reports one run, to a person and to a program.
    pub fn report(&self, line: &Line) -> Status {
        if let Some(problem) = &line.error {
            self.explain(problem);
        }
        print_json(line);
        line.status
    }
}

/// Prints for a person, even under `--quiet`.
pub fn tell(text: &str) {
    let _ = writeln!(stderr(), "{}", escape(text));
}

/// Prints a reading command's answer.
pub fn print(text: &str) {
    let _ = writeln!(stdout(), "{}", escape(text));
}

pub fn print_json(value: &impl serde::Serialize) {
    let as_units =
        |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    let _ = stdout().write_all(replace_hidden(&json::line(value), as_units).as_bytes());
}

pub fn escape(text: &str) -> String {
    replace_hidden(text, |c| c.escape_default().collect())
}

fn replace_hidden(text: &str, spell: impl Fn(char) -> String) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) { shown.push_str(&spell(c)) } else { shown.push(c) }
    }
    shown
}

/// The exit code of the status that most needs a person.
pub fn exit_code(statuses: impl IntoIterator<Item = Status>) -> ExitCode {
    let urgency = |status: &Status| match status {
        Status::Sealed | Status::Published | Status::Skipped | Status::Finished => 0,
        Status::Waiting => 1,
        Status::Deferred => 2,
        Status::Refused => 3,
        Status::Error => 4,
        Status::Failed | Status::Invalid | Status::Stopped => 5,
        Status::InDoubt => 6,
    };
    statuses.into_iter().max_by_key(urgency).map_or(0, Status::exit_code).into()
}
