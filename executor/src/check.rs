//! `executor check`: tries what a run will need, without publishing, and says what it could not try.

use std::{collections::HashMap, path::Path};

use handoff_cli::{Terminal, print, print_json};
use handoff_destinations::check_writable;
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_ledger::Ledger;
use handoff_schemas::{
    Code, Name, Problem, Status,
    job::{Destination, Job},
    result::Scope,
};
use handoff_status::World;
use handoff_sys::http;
use serde_json::json;

#[derive(Debug, clap::Args)]
pub struct CheckOptions {
    /// Only these jobs
    #[arg(value_name = "JOB")]
    jobs: Vec<String>,
    /// Print one line of JSON for each thing tried
    #[arg(long)]
    json: bool,
}

/// It reports each failure itself, and goes on to the next check.
pub fn check(terminal: &Terminal, options: &CheckOptions) -> Status {
    let mut report = CheckReport { terminal, as_json: options.json, worst: Status::Finished };
    match Home::open(&terminal.home) {
        Ok(home) => check_home(&home, &options.jobs, &mut report),
        Err(problem) => report.add(None, "home", Err(problem)),
    }
    report.worst
}

fn check_home(home: &Home, only: &[String], report: &mut CheckReport<'_>) {
    let names = if only.is_empty() { home.job_names() } else { only.to_vec() };
    if names.is_empty() {
        let message = format!("there are no jobs in {}", home.paths().jobs().display());
        let problem = Problem::new(Code::Usage, message, "check --home, or run `planner init`");
        report.add(None, "home", Err(problem));
        return;
    }
    let world = RealWorld::new(home);
    let mut cache = DestinationCache::new();
    for name in &names {
        match home.job(name).and_then(Job::plannable) {
            Ok(job) => check_job(&world, &job, &mut cache, report),
            Err(problem) => report.add(Some(name), "job file", Err(problem)),
        }
    }
}

/// The result for each destination, by its settings. Jobs share destinations, and services limit logins.
type DestinationCache = HashMap<String, Result<Scope, Problem>>;

fn check_job(world: &RealWorld<'_>, job: &Job, cache: &mut DestinationCache, report: &mut CheckReport<'_>) {
    let home = world.home;
    let name = Some(&*job.name);
    report.add(name, "runs", check_writable(&home.runs().job(&job.name)));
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
        let result = cache.entry(settings).or_insert_with(|| check_destination(home, job, destination));
        report.add(name, &format!("destination `{to}` ({})", destination.kind()), result.clone());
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

    // A secret that cannot be read was reported above.
    if let Some(Ok(address)) = job.heartbeat.as_ref().map(|address| home.secrets.value_of(address))
        && let Err(cause) = http::parse_url(&address)
    {
        let problem = Problem::new(Code::Auth, cause, "give the whole address, starting with https://");
        report.add(name, "heartbeat", Err(problem));
    }
}

fn check_ledger(ledger: &Ledger<'_>) -> Result<Scope, Problem> {
    let mut scope = check_writable(ledger.folder())?;
    let of_records = ledger.check()?;
    scope.checked.extend(of_records.checked);
    scope.not_checked.extend(of_records.not_checked);
    Ok(scope)
}

fn check_destination(home: &Home, job: &Job, destination: &Destination) -> Result<Scope, Problem> {
    for secret in destination.secrets() {
        home.secrets.read(secret)?;
    }
    handoff_destinations::check(home, job, destination)
}

fn check_approvers(home: &Home, list: &Path) -> Result<Scope, Problem> {
    let faults = handoff_approvals::list_faults(list, &home.paths().resolve(list));
    if !faults.is_empty() {
        return Err(Problem::new(
            Code::BadJob,
            faults.join("; "),
            "docs/review.md shows how to write the list",
        ));
    }
    Ok(Scope { checked: vec![format!("{} can be read", list.display())], not_checked: Vec::new() })
}

struct CheckReport<'a> {
    terminal: &'a Terminal,
    as_json: bool,
    worst: Status,
}

impl CheckReport<'_> {
    fn add(&mut self, job: Option<&str>, subject: &str, result: Result<Scope, Problem>) {
        let heading = job.map_or_else(|| subject.to_owned(), |job| format!("{job}: {subject}"));
        let Scope { checked, not_checked } = result.clone().unwrap_or_default();
        if self.as_json {
            print_json(&json!({
                "job": job, "subject": subject, "ok": result.is_ok(),
                "checked": checked, "not_checked": not_checked, "error": result.as_ref().err(),
            }));
        } else if result.is_ok() {
            print(&format!("{heading}: ok: {}", checked.join("; ")));
            for item in &not_checked {
                print(&format!("    not checked: {item}"));
            }
        }
        if let Err(problem) = result {
            // A service that is down would defer a run. A check has nothing to retry, so it fails.
            let status = self.terminal.explain(&problem.about(heading));
            self.worst = if status == Status::Error || self.worst == Status::Error {
                Status::Error
            } else {
                Status::Failed
            };
        }
    }
}
