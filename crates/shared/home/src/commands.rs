//! Starts a job's commands in the home, without the job's secrets.

use std::{path::Path, process::Command, time::Duration};

use handoff_schemas::{
    Code, Name, Problem, Slot,
    check::{Fault, Faults, Rule, Subject},
    job::{Job, Secret},
};
use handoff_sys::process::{Ending, Output};

use crate::Home;

const CHECK_TIMEOUT: Duration = Duration::from_secs(120);

impl Home {
    /// A command of a job or, with none, of `handoff.toml`.
    pub fn command<'j>(&self, job: impl Into<Option<&'j Job>>, slot: Slot, argv: &[String]) -> Command {
        let job = job.into();
        let mut command = self.program(argv, job.into_iter().flat_map(Job::secrets));
        if let Some(job) = job {
            command.env("HANDOFF_JOB", &*job.name).env("HANDOFF_TIMEZONE", job.zone.to_string());
        }
        command.env("HANDOFF_SLOT", slot.to_rfc3339());
        command
    }

    /// A program in the home, without the variables that hold these secrets or those of `handoff.toml`.
    pub fn program<'s>(&'s self, argv: &[String], secrets: impl Iterator<Item = &'s Secret>) -> Command {
        let mut command = in_folder(&self.path("."), argv);
        for secret in secrets.chain(self.shared.secrets()) {
            if let Secret::Env(name) = secret {
                command.env_remove(name);
            }
        }
        command
    }

    /// How a program ended, with its last words.
    pub fn describe(&self, program: &str, output: &Output) -> String {
        const LINES_MAX: usize = 5;
        let said = self.secrets.redact(&String::from_utf8_lossy(&output.stderr));
        let lines: Vec<_> = said.trim().lines().collect();
        match self.secrets.excerpt(lines[lines.len().saturating_sub(LINES_MAX)..].join("\n").as_bytes()) {
            last_words if last_words.is_empty() => format!("`{program}` {}", output.ending),
            last_words => format!("`{program}` {}: {last_words}", output.ending),
        }
    }

    /// Runs an artifact's `check`, if it has one. The outer error is a check that neither passed nor refused the text.
    pub fn operator_check(
        &self,
        job: &Job,
        slot: Slot,
        name: &Name,
        title: Option<&str>,
        body: &str,
    ) -> Result<Result<(), Faults>, Problem> {
        let Some(argv) = job.check_of(name) else { return Ok(Ok(())) };
        let mut command = self.command(job, slot, argv);
        command.env("HANDOFF_ARTIFACT", name.artifact()).env("HANDOFF_TITLE", title.unwrap_or_default());
        command.envs(name.item().map(|id| ("HANDOFF_ITEM", id)));
        let unanswered = |cause: String| {
            let hint = format!(
                "fix `artifacts.{}.check` in the job; both binaries run it, in the home",
                name.artifact()
            );
            Problem::new(Code::BadJob, format!("the check of `{name}` gave no verdict: {cause}"), hint)
        };
        let mut output = handoff_sys::process::run(command, body.as_bytes(), CHECK_TIMEOUT)
            .map_err(|error| unanswered(format!("`{}` did not start: {error}", argv.program())))?;
        // Linters report on either stream.
        output.stderr.splice(0..0, output.stdout.iter().copied());
        match output.ending {
            Ending::Exited(0) => Ok(Ok(())),
            Ending::Exited(_) => {
                let message = format!("the check {}", self.describe(argv.program(), &output));
                let fault =
                    Fault::new(Rule::OperatorCheck, message).with_subject(Subject::Artifact(name.clone()));
                Ok(Err(fault.into()))
            }
            _ => Err(unanswered(self.describe(argv.program(), &output))),
        }
    }
}

pub(crate) fn in_folder(home: &Path, argv: &[String]) -> Command {
    let home = std::path::absolute(home).unwrap_or_else(|_| home.to_owned());
    let program = argv.first().map_or("", String::as_str);
    // Whether a relative program is found before or after the change of folder differs between systems.
    let mut command =
        if program.contains('/') { Command::new(home.join(program)) } else { Command::new(program) };
    command.args(argv.iter().skip(1)).current_dir(home);
    command
}
