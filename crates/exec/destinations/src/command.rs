//! `command`: runs a program, with the artifact on stdin.
//!
//! Exit 0 is an answer, and so is a code that `exits` lists. A program that fails in any other way may have done its work first.

use std::{env, path::Path, process};

use handoff_ledger::DurableIntent;
use handoff_protocol::RecoveryStrategy;
use handoff_schemas::{
    Code, Problem,
    job::{Argv, Command, Kind},
    journal::Outcome,
    result::Scope,
};
use handoff_sys::process::{Ending, Output};
use serde_json::json;

use crate::{
    Delivery, Dispatch, Driver, Envelope, PreSendError, PreparedSend, Search, SendPreview, Sender,
    connect_and_send, fit_to_keep,
    program::{START_HINT, not_started, run_traced},
    scope, strategy_of,
};

impl Driver for Command {
    fn prepare<'a>(&'a self, sender: Sender<'a>, delivery: Delivery) -> Box<dyn PreparedSend + 'a> {
        Box::new(Invocation { sender, settings: self, delivery })
    }

    fn check(&self, sender: Sender<'_>) -> Result<Scope, Problem> {
        let find = |program: &str| {
            let folders =
                if program.contains('/') { ".".into() } else { env::var_os("PATH").unwrap_or_default() };
            let may_run =
                |path: &Path| path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
            if env::split_paths(&folders).any(|folder| may_run(&sender.home.path(folder).join(program))) {
                Ok(format!("`{program}` can be run"))
            } else {
                Err(Problem::new(Code::Unavailable, format!("`{program}` cannot be run"), START_HINT))
            }
        };
        let found: Result<Vec<_>, _> =
            [&self.argv].into_iter().chain(&self.probe).map(|argv| find(argv.program())).collect();
        Ok(scope(found?, &["what the command does"]))
    }
}

struct Invocation<'a> {
    sender: Sender<'a>,
    settings: &'a Command,
    delivery: Delivery,
}

impl Invocation<'_> {
    /// It reads the secrets, which may run commands of their own.
    fn command(&self, argv: &Argv) -> Result<process::Command, Problem> {
        let Sender { home, job } = self.sender;
        let mut command = home.command(job, self.delivery.run.slot, &self.delivery.filled(argv));
        command.env("HANDOFF_JOB", &*self.delivery.job);
        for (name, value) in &self.settings.env {
            command.env(name, home.secrets.value_of(value)?);
        }
        command.envs(self.delivery.variables());
        Ok(command)
    }

    /// An error means that the program never started.
    fn run(&self, argv: &Argv, command: process::Command, trace: Option<&Path>) -> Result<Output, Problem> {
        let stdin = self.delivery.text().as_bytes();
        let timeout = self.settings.timing().timeout;
        let ran = match trace {
            Some(trace) => run_traced(command, stdin, timeout, trace),
            None => handoff_sys::process::run(command, stdin, timeout),
        };
        ran.map_err(|error| not_started(argv.program(), &error))
    }

    fn outcome(&self, output: &Output) -> Outcome {
        if output.succeeded() {
            return Outcome::Done { url: self.url_on_last_line(output) };
        }
        let cause = self.sender.home.describe(self.settings.argv.program(), output);
        let is_among =
            |codes: &[u8]| codes.iter().any(|code| output.ending == Ending::Exited((*code).into()));
        if is_among(&self.settings.exits.not_sent) {
            Outcome::not_sent(Problem::new(
                Code::Unavailable,
                cause,
                "the command asks to be run again later",
            ))
        } else if is_among(&self.settings.exits.failed) {
            Outcome::Failed { problem: Problem::new(Code::SendFailed, cause, "fix what the command refused") }
        } else {
            Outcome::maybe_sent(cause)
        }
    }

    fn url_on_last_line(&self, output: &Output) -> Option<String> {
        let line = output.stdout.trim_ascii_end().rsplit(|&byte| byte == b'\n').next()?;
        let url = handoff_schemas::json::parse(line).ok()?["url"].as_str().map(str::to_owned);
        fit_to_keep(url, self.sender.home)
    }
}

impl SendPreview for Invocation<'_> {
    fn strategy(&self) -> RecoveryStrategy {
        let timing = self.settings.timing();
        match self.settings.probe {
            Some(_) => RecoveryStrategy::Searchable { lands: timing.lands },
            None => strategy_of(self.settings.idempotent, timing),
        }
    }

    fn envelope(&self) -> Envelope {
        let own = self.delivery.variables().map(|(name, value)| format!("{name}={value}"));
        Envelope {
            action: format!("run {}", json!(self.delivery.filled(&self.settings.argv))),
            fields: self
                .settings
                .env
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .chain(own)
                .collect(),
            payload: self.delivery.text().into(),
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

impl PreparedSend for Invocation<'_> {
    fn send(&self, intent: DurableIntent<'_>) -> Outcome {
        connect_and_send(self, intent)
    }

    fn connect(&self) -> Result<Dispatch<'_>, PreSendError> {
        let argv = &self.settings.argv;
        let command = self.command(argv)?;
        Ok(Box::new(move |_intent| {
            let ran = self.run(argv, command, Some(&self.delivery.trace));
            ran.map_or_else(Outcome::not_sent, |output| self.outcome(&output))
        }))
    }

    fn search(&self) -> Search {
        let Some(probe) = &self.settings.probe else { return Search::Unclear("it has no `probe`".into()) };
        match self.command(probe).and_then(|command| self.run(probe, command, None)) {
            Ok(output) if output.succeeded() => Search::Present { url: self.url_on_last_line(&output) },
            Ok(output) if output.ending == Ending::Exited(1) => Search::Absent,
            Ok(output) => Search::Unreachable(self.sender.home.describe(probe.program(), &output)),
            Err(problem) => Search::Unreachable(problem.message),
        }
    }
}
