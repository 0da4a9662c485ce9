//! `command`: runs a program, with the artifact on stdin.
//!
//! Only exit 0 is an answer. A program that fails may have done its work first.

use std::process;

use handoff_home::Home;
use handoff_ledger::DurableIntent;
use handoff_process::{Ending, Output};
use handoff_protocol::Class;
use handoff_schemas::{
    Code, Problem,
    job::{Argv, Command, Job},
    journal::Outcome,
    placeholder::{self, Placeholder, param_text},
};
use serde_json::json;

use crate::{Delivery, Envelope, Parcel, Search, url_in};

pub struct Invocation<'a> {
    pub home: &'a Home,
    pub job: Option<&'a Job>,
    pub settings: &'a Command,
    pub delivery: Delivery,
}

impl Invocation<'_> {
    fn filled(&self, argv: &Argv) -> Vec<String> {
        let value_of = |found: &Placeholder| match found {
            Placeholder::Param(name) => self.delivery.params.get(name).map(param_text),
            Placeholder::StepUrl(id) => self.delivery.urls.get(id).cloned(),
        };
        argv.iter().map(|word| placeholder::fill(word, value_of)).collect()
    }

    /// An error means that the program never started.
    fn run(
        &self,
        argv: &Argv,
        prepare: impl FnOnce(&mut process::Command) -> std::io::Result<()>,
    ) -> Result<Output, Problem> {
        let job = self.job.ok_or_else(|| {
            Problem::new(Code::Unavailable, "a command runs only for a job that can be read", "mend the job")
        })?;
        let mut command = self.home.command(job, self.delivery.run.slot, &self.filled(argv));
        for (name, value) in &self.settings.env {
            command.env(name, self.home.secrets.value_of(value)?);
        }
        command.envs(self.delivery.variables());
        let stdin = self.delivery.body.as_deref().unwrap_or_default().as_bytes();
        let timeout = self.settings.timeout().duration();
        prepare(&mut command).and_then(|()| handoff_process::run(command, stdin, timeout)).map_err(|error| {
            let hint = "check that the program exists and may be run; cron's PATH is short";
            Problem::new(Code::Unavailable, format!("`{}` did not start: {error}", argv.program()), hint)
        })
    }

    fn url_on_last_line(&self, output: &Output) -> Option<String> {
        url_in(output.stdout.trim_ascii_end().rsplit(|&byte| byte == b'\n').next()?, self.home)
    }
}

impl Parcel for Invocation<'_> {
    fn class(&self) -> Class {
        let lands = self.settings.lands_within();
        match (&self.settings.probe, self.settings.idempotent.remembers(self.settings.timeout())) {
            (Some(_), _) => Class::Searchable { lands },
            (None, Some(remembers)) => Class::Keyed { remembers, lands },
            (None, None) => Class::Blind,
        }
    }

    fn envelope(&self) -> Envelope {
        let own = self.delivery.variables().map(|(name, value)| format!("{name}={value}"));
        Envelope {
            action: format!("run {}", json!(self.filled(&self.settings.argv))),
            fields: self
                .settings
                .env
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .chain(own)
                .collect(),
            payload: self.delivery.body.clone().unwrap_or_default(),
        }
    }

    fn send(&self, _intent: DurableIntent<'_>) -> Outcome {
        let (argv, trace) = (&self.settings.argv, &self.delivery.trace);
        let ran = self.run(argv, |command| handoff_process::leave_trace(command, trace));
        if handoff_process::is_running(trace).is_none() {
            let _ = std::fs::remove_file(trace);
        }
        match ran {
            Err(problem) => Outcome::not_sent(problem),
            Ok(output) if output.succeeded() => Outcome::Done { url: self.url_on_last_line(&output) },
            Ok(output) => Outcome::maybe_sent(self.home.describe(argv.program(), &output)),
        }
    }

    fn search(&self) -> Search {
        let Some(probe) = &self.settings.probe else { return Search::Unclear("it has no `probe`".into()) };
        match self.run(probe, |_| Ok(())) {
            Ok(output) if output.succeeded() => Search::Present { url: self.url_on_last_line(&output) },
            Ok(output) if output.ending == Ending::Exited(1) => Search::Absent,
            Ok(output) => Search::Unreachable(self.home.describe(probe.program(), &output)),
            Err(problem) => Search::Unreachable(problem.message),
        }
    }

    fn where_to_look(&self) -> String {
        format!(
            "check whether `{}` did its work (its HANDOFF_KEY was {})",
            self.settings.argv.program(),
            self.delivery.key
        )
    }
}
