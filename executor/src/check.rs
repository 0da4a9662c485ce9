//! `executor check`: tries what a run will need, without publishing, and says what it could not try.

use std::path::Path;

use handoff_cli::{Terminal, print, print_json};
use handoff_destinations::check_writable;
use handoff_execution::RealWorld;
use handoff_home::{Home, JOBS_FOLDER};
use handoff_ledger::Ledger;
use handoff_schemas::{
    Code, Name, Problem, Status,
    job::{Destination, Job},
    result::Scope,
};
use handoff_status::World;
use serde_json::json;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Try each job's secrets, destinations and folders. Nothing is published
    Check {
        /// Only these jobs
        #[arg(value_name = "JOB")]
        jobs: Vec<String>,
        /// Print one line of JSON for each thing tried
        #[arg(long)]
        json: bool,
    },
}

pub fn run(command: Command, terminal: &Terminal) -> Status {
    let Command::Check { jobs, json } = command;
    let mut report = Report { terminal, as_json: json, status: Status::Finished };
    let home = match Home::open(&terminal.home) {
        Ok(home) => home,
        Err(problem) => return report.add(None, "home", Err(problem)),
    };
    let names = if jobs.is_empty() { home.job_names() } else { jobs };
    if names.is_empty() {
        let message = format!("there are no jobs in {}", home.path(JOBS_FOLDER).display());
        return report.add(
            None,
            "home",
            Err(Problem::new(Code::Usage, message, "check --home, or run `planner init`")),
        );
    }
    let (world, mut tried) = (RealWorld::new(&home), Vec::new());
    for name in &names {
        match home.job(name).and_then(Job::plannable) {
            Ok(job) => check_job(&world, &job, &mut tried, &mut report),
            Err(problem) => drop(report.add(Some(name), "job file", Err(problem))),
        }
    }
    report.status
}

/// The settings of a destination, and what came of trying it. Jobs share destinations, and logins are rationed.
type Tried = Vec<(String, Result<Scope, Problem>)>;

fn check_job(world: &RealWorld<'_>, job: &Job, tried: &mut Tried, report: &mut Report<'_>) {
    let (home, name) = (world.home, Some(&*job.name));
    report.add(name, "runs", check_writable(&home.runs().join(&*job.name)));
    report.add(name, "ledger", check_ledger(&world.ledger(&job.name)));

    if let Some(list) = &job.approvers {
        report.add(name, "approvers", check_approvers(home, list));
    }

    let is_used = |to: &Name| {
        job.steps.iter().any(|step| step.to.contains(to))
            || job.notify.as_ref().is_some_and(|notify| notify.to == *to)
    };
    for (to, destination) in job.destinations.iter().filter(|(to, _)| is_used(to)) {
        let settings = format!("{destination:?}");
        let earlier = tried.iter().find(|(other, _)| *other == settings).map(|(_, result)| result.clone());
        let result = earlier.unwrap_or_else(|| check_destination(home, job, destination));
        report.add(name, &format!("destination `{to}` ({})", destination.kind()), result.clone());
        tried.push((settings, result));
    }

    let mut seen: Vec<_> = job.destinations.values().flat_map(Destination::secrets).collect();
    for secret in job.executor_secrets() {
        if !seen.contains(&secret) {
            seen.push(secret);
            let scope = Scope {
                checked: vec![format!("{secret} can be read")],
                not_checked: vec!["that it is accepted".into()],
            };
            report.add(name, "secret", home.secrets.read(secret).map(|_| scope));
        }
    }
}

fn check_ledger(ledger: &Ledger<'_>) -> Result<Scope, Problem> {
    let (mut scope, of_records) = (check_writable(ledger.folder())?, ledger.check()?);
    scope.checked.extend(of_records.checked);
    scope.not_checked.extend(of_records.not_checked);
    Ok(scope)
}

fn check_destination(home: &Home, job: &Job, destination: &Destination) -> Result<Scope, Problem> {
    destination.secrets().into_iter().try_for_each(|secret| home.secrets.read(secret).map(drop))?;
    handoff_destinations::check(home, job, destination)
}

fn check_approvers(home: &Home, list: &Path) -> Result<Scope, Problem> {
    let faults = handoff_approvals::list_faults(list, &home.path(list));
    if !faults.is_empty() {
        return Err(Problem::new(
            Code::BadJob,
            faults.join("; "),
            "docs/review.md shows how to write the list",
        ));
    }
    Ok(Scope { checked: vec![format!("{} can be read", list.display())], not_checked: Vec::new() })
}

struct Report<'a> {
    terminal: &'a Terminal,
    as_json: bool,
    /// The worst so far.
    status: Status,
}

impl Report<'_> {
    fn add(&mut self, job: Option<&str>, subject: &str, result: Result<Scope, Problem>) -> Status {
        let heading = job.map_or_else(|| subject.to_owned(), |job| format!("{job}: {subject}"));
        let Scope { checked, not_checked } = result.clone().unwrap_or_default();
        if self.as_json {
            print_json(&json!({
                "job": job, "subject": subject, "ok": result.is_ok(),
                "checked": checked, "not_checked": not_checked, "error": result.as_ref().err(),
            }));
        } else if result.is_ok() {
            print(&format!("{heading}: ok: {}", checked.join("; ")));
            not_checked.iter().for_each(|item| print(&format!("    not checked: {item}")));
        }
        if let Err(problem) = result {
            // Nothing was put off, so whatever is not a fault in the job is a plain failure.
            let is_error = self.terminal.explain(&problem.about(heading)) == Status::Error;
            self.status =
                if is_error || self.status == Status::Error { Status::Error } else { Status::Failed };
        }
        self.status
    }
}
