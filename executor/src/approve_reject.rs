//! `executor approve` and `executor reject`.

use std::{
    env,
    io::{IsTerminal, stdin},
    path::PathBuf,
    process::Command,
};

use handoff_cli::{Terminal, print_json};
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::{Status, result::Line};
use handoff_status::review::{Verdict, VerdictRequest};

#[derive(Debug, clap::Args)]
pub struct VerdictOptions {
    /// A run's folder, or JOB/ID
    pub run: PathBuf,
    /// Sign with this SSH key, or with the agent's key that has this .pub. By default, a job with `approvers` asks the agent
    #[arg(long, value_name = "FILE", env = "HANDOFF_REVIEW_KEY")]
    key: Option<PathBuf>,
    /// Refuse unless the run still has the seal that `show` printed
    #[arg(long, value_name = "ID")]
    seal: Option<String>,
    /// Your name, for the record. By default, your login
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct RejectOptions {
    #[command(flatten)]
    verdict: VerdictOptions,
    /// What is wrong. `planner repair` passes it on to the model. Without it, you are asked
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn approve(terminal: &Terminal, options: &VerdictOptions) -> anyhow::Result<Status> {
    record(terminal, options, Verdict::Approve, "")
}

pub fn reject(terminal: &Terminal, options: &RejectOptions) -> anyhow::Result<Status> {
    // A rejection lasts, and this word comes from a command that was pasted unread.
    let given = options.reason.clone().filter(|reason| reason != "TEXT");
    record(terminal, &options.verdict, Verdict::Reject, &given.map_or_else(ask_for_reason, Ok)?)
}

/// With no terminal it is empty, and the rejection is refused.
fn ask_for_reason() -> std::io::Result<String> {
    let mut reason = String::new();
    if stdin().is_terminal() {
        handoff_cli::tell("What is wrong with it? An empty line rejects nothing.");
        stdin().read_line(&mut reason)?;
    }
    Ok(reason)
}

impl VerdictOptions {
    pub fn name(&self) -> String {
        self.by.clone().unwrap_or_else(login_name)
    }

    pub fn request<'a>(&'a self, verdict: Verdict, by: &'a str, reason: &'a str) -> VerdictRequest<'a> {
        VerdictRequest {
            verdict,
            seal: self.seal.as_deref(),
            by,
            reason,
            key: self.key.as_deref(),
            may_sign: true,
        }
    }
}

fn record(
    terminal: &Terminal,
    options: &VerdictOptions,
    verdict: Verdict,
    reason: &str,
) -> anyhow::Result<Status> {
    let home = Home::open(&terminal.home)?;
    let folder = home.find_run(&options.run)?;
    let by = options.name();
    let request = options.request(verdict, &by, reason);
    let recorded = match handoff_execution::record_verdict(&RealWorld::new(&home), &folder, &request) {
        Ok(recorded) => recorded,
        // The line names the run, which `main` could not do.
        Err(problem) => return Ok(terminal.report(&Line::stopped(Some(&folder), problem))),
    };
    tracing::info!(
        "{} seal {}. {}",
        verdict.done(),
        recorded.seal.short(),
        terminal.pasteable(&recorded.outcome)
    );
    print_json(&recorded);
    Ok(recorded.line.status)
}

/// Under sudo, the reviewer is whoever ran sudo. A container or a service may set none of these variables.
fn login_name() -> String {
    if let Some(name) = ["SUDO_USER", "USER", "LOGNAME"].iter().find_map(|variable| env::var(variable).ok()) {
        return name;
    }
    // The name is only for the record, so a host without `id` gives an empty one.
    let Ok(output) = Command::new("id").arg("-un").output() else { return String::new() };
    String::from_utf8(output.stdout).unwrap_or_default()
}
