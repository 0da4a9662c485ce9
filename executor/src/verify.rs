//! `executor verify`.

use std::path::PathBuf;

use handoff_cli::{Terminal, print, print_json};
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::Status;
use handoff_status::Verified;

#[derive(Debug, clap::Args)]
pub struct VerifyOptions {
    /// A run's folder, or JOB/ID
    run: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn verify(terminal: &Terminal, options: &VerifyOptions) -> anyhow::Result<Status> {
    let home = Home::open(&terminal.home)?;
    let folder = home.find_run(&options.run)?;
    let verified = handoff_status::verify(&RealWorld::new(&home), &folder);
    if let Some(problem) = &verified.line.error {
        terminal.explain(problem);
    }
    if options.json {
        print_json(&verified);
    } else if verified.line.error.is_none() {
        print_checks(&verified);
    }
    Ok(verified.line.status)
}

fn print_checks(Verified { line, checks, .. }: &Verified) {
    print(&format!("{} is sealed, and passes today's job.", line.run.as_deref().unwrap_or_default()));
    for (heading, items) in [("Checked:", &checks.checked), ("Not checked:", &checks.not_checked)] {
        print(heading);
        for item in items {
            print(&format!("  - {item}"));
        }
    }
}
