//! `executor pause` and `executor unpause`.

use std::env;

use anyhow::bail;
use chrono::SubsecRound;
use handoff_cli::{Terminal, tell};
use handoff_home::Home;
use handoff_schemas::{Code, Name, Problem, Status, text};
use handoff_store::Pause;
use handoff_sys::disk::RealDisk;

#[derive(Debug, clap::Args)]
pub struct PauseOptions {
    /// By default, every job
    job: Option<Name>,
    /// Shown to anyone who finds the job paused
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

#[derive(Debug, clap::Args)]
pub struct UnpauseOptions {
    /// By default, the pause of every job. One job's own pause stays
    job: Option<Name>,
}

pub fn pause(terminal: &Terminal, PauseOptions { job, reason }: &PauseOptions) -> anyhow::Result<Status> {
    let home = Home::open(&terminal.home)?;
    home.named_jobs(job.as_deref())?;
    if reason.trim().is_empty() {
        bail!(Problem::new(
            Code::Usage,
            "the reason is empty",
            "say why, for anyone who finds the job paused"
        ));
    }
    let by = ["SUDO_USER", "USER", "LOGNAME"].iter().find_map(|name| env::var(name).ok());
    let by = by.unwrap_or_else(|| "an operator".into());
    let pause = Pause { job: job.clone(), reason: reason.into(), by, at: home.now().trunc_subsecs(0) };
    pause.begin(&RealDisk, home.runs())?;
    let problem = pause.problem();
    tracing::info!("{problem}; {}", problem.hint);
    Ok(terminal.report_finished())
}

pub fn unpause(terminal: &Terminal, UnpauseOptions { job }: &UnpauseOptions) -> anyhow::Result<Status> {
    let home = Home::open(&terminal.home)?;
    let runs = home.runs();
    if let Some(pause) = Pause::read(&RealDisk, runs, job.as_ref())? {
        pause.end(&RealDisk, runs)?;
        tracing::info!("the pause has ended");
    } else {
        // A mistyped name must be an error.
        home.named_jobs(job.as_deref())?;
        tracing::info!("there was no such pause");
    }
    handoff_store::wake(&RealDisk, runs);

    let jobs = job.as_ref().map_or_else(|| home.job_names(), |job| vec![job.to_string()]);
    let is_paused = |job: &Name| matches!(Pause::on(&RealDisk, runs, job), Ok(Some(_)));
    let still_paused: Vec<_> = jobs.iter().filter_map(|name| name.parse().ok()).filter(is_paused).collect();
    if !still_paused.is_empty() {
        let command = match (job, &still_paused[..]) {
            (Some(_), _) => "executor unpause".into(),
            (None, [only]) => format!("executor unpause {only}"),
            (None, _) => "executor unpause JOB".into(),
        };
        tell(&format!("still held by another pause: {}. End it with `{command}`", text::list(still_paused)));
    }
    Ok(terminal.report_finished())
}
