//! `executor pause` and `unpause`.

use std::env;

use chrono::SubsecRound;
use handoff_cli::Terminal;
use handoff_home::Home;
use handoff_schemas::{Code, Name, Problem, Status, result::Line, text};
use handoff_store::Pause;
use handoff_sys::disk::RealDisk;

pub fn pause(terminal: &Terminal, job: Option<&Name>, reason: &str) -> Result<Status, Problem> {
    let home = Home::open(&terminal.home)?;
    home.named_jobs(job.map(|job| &**job))?;
    if reason.trim().is_empty() {
        return Err(Problem::new(Code::Usage, "the reason is empty", "say why, for whoever meets the pause"));
    }
    let by = ["SUDO_USER", "USER", "LOGNAME"].iter().find_map(|name| env::var(name).ok());
    let by = by.unwrap_or_else(|| "an operator".into());
    let pause = Pause { job: job.cloned(), reason: reason.into(), by, at: home.now().trunc_subsecs(0) };
    pause.begin(&RealDisk, &home.runs())?;
    let problem = pause.problem();
    tracing::info!("{problem}; {}", problem.hint);
    Ok(finished(terminal))
}

pub fn unpause(terminal: &Terminal, job: Option<&Name>) -> Result<Status, Problem> {
    let home = Home::open(&terminal.home)?;
    let runs = home.runs();
    match Pause::read(&RealDisk, &runs, job)? {
        Some(pause) => pause.end(&RealDisk, &runs).map(|()| tracing::info!("the pause has ended"))?,
        None => home.named_jobs(job.map(|job| &**job)).map(|_| tracing::info!("there was no such pause"))?,
    }
    handoff_store::wake(&RealDisk, &runs);
    let jobs = job.map_or_else(|| home.job_names(), |job| vec![job.to_string()]);
    let is_paused = |job: &Name| matches!(Pause::on(&RealDisk, &runs, job), Ok(Some(_)));
    let still: Vec<_> = jobs.iter().filter_map(|name| name.parse().ok()).filter(is_paused).collect();
    if !still.is_empty() {
        let command = if job.is_some() { "executor unpause" } else { "executor unpause JOB" };
        handoff_cli::tell(&format!(
            "still held by another pause: {}. End it with `{command}`",
            text::list(still)
        ));
    }
    Ok(finished(terminal))
}

pub fn finished(terminal: &Terminal) -> Status {
    terminal.report(&Line { run: None, status: Status::Finished, url: None, error: None })
}
