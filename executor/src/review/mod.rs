//! `executor show`, `approve`, `reject` and `serve`.

mod serve;
mod view;

use std::path::PathBuf;

use handoff_cli::{Terminal, print, print_json};
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::{Problem, Status, result::Line};
use handoff_status::review::{self, Verdict, VerdictRequest};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show what a run will do, its full text, and what was checked
    Show {
        /// A run's folder, or JOB/ID
        run: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Approve exactly the bytes of a run. Nothing is sent until the next run or tick
    Approve(Reviewer),
    /// Reject a run, for good
    Reject {
        #[command(flatten)]
        reviewer: Reviewer,
        /// What is wrong. `planner repair` passes it on to the model
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Serve the review page, and print its address
    Serve(serve::Options),
}

#[derive(Debug, clap::Args)]
pub struct Reviewer {
    /// A run's folder, or JOB/ID
    run: PathBuf,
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

pub fn run(command: Command, terminal: &Terminal) -> Status {
    let prints_json = !matches!(command, Command::Show { json: false, .. } | Command::Serve(_));
    let mut folder = None;
    dispatch(command, terminal, &mut folder).unwrap_or_else(|problem| {
        if prints_json {
            terminal.report(&Line::stopped(folder.as_deref(), problem))
        } else {
            terminal.explain(&problem)
        }
    })
}

/// Sets `folder` once the run is found, so that an error's line can name it.
fn dispatch(command: Command, terminal: &Terminal, folder: &mut Option<PathBuf>) -> Result<Status, Problem> {
    let home = Home::open(&terminal.home)?;
    let world = RealWorld::new(&home);
    let (verdict, reviewer, reason) = match command {
        Command::Show { run, json } => {
            let description = review::describe(&world, folder.insert(home.find_run(&run)?))?;
            if json {
                print_json(&description)
            } else {
                print(&view::of(&description))
            }
            return Ok(Status::Finished);
        }
        Command::Serve(options) => return serve::run(options, terminal),
        Command::Approve(reviewer) => (Verdict::Approve, reviewer, String::new()),
        Command::Reject { reviewer, reason } => (Verdict::Reject, reviewer, reason),
    };
    let answer = VerdictRequest {
        verdict,
        seal: reviewer.seal.as_deref(),
        by: &reviewer.by.unwrap_or_else(login),
        reason: &reason,
        key: reviewer.key.as_deref(),
        may_sign: true,
    };
    let recorded =
        handoff_execution::record_verdict(&world, folder.insert(home.find_run(&reviewer.run)?), &answer)?;

    tracing::info!("{} seal {}. {}", verdict.done(), recorded.seal.short(), recorded.outcome);
    print_json(&recorded);
    Ok(recorded.line.status)
}

/// Under sudo, the person is the one who ran it. A container or a service may have no variable to say.
fn login() -> String {
    let named = ["SUDO_USER", "USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
    let asked = || String::from_utf8(std::process::Command::new("id").arg("-un").output().ok()?.stdout).ok();
    named.or_else(asked).unwrap_or_default()
}
