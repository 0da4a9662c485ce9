//! `executor ledger`: sets up the database, and moves a ledger into it or out of it.

use std::path::PathBuf;

use handoff_cli::{Terminal, print_json};
use handoff_home::{Home, SHARED_FILE};
use handoff_ledger::{Database, TransferCounts};
use handoff_schemas::{Code, Problem, Status, result::Line};
use serde_json::json;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Create the database's tables, or bring them up to date. A run does this too, if its user may
    Migrate,
    /// Move a file ledger into the database, whole or not at all. The files are kept, and closed to executors
    Import {
        /// The file ledger. By default, the home's ledger/
        #[arg(value_name = "DIR")]
        from: Option<PathBuf>,
    },
    /// Copy the database's records into a new folder, as a file ledger
    Export {
        /// It must not exist yet
        #[arg(value_name = "DIR")]
        to: PathBuf,
    },
}

pub fn run(command: Command, terminal: &Terminal) -> Status {
    let moved = match act(command, terminal) {
        Ok(moved) => moved,
        Err(problem) => return terminal.report(&Line::stopped(None, problem)),
    };
    let mut line = json!(Line { run: None, status: Status::Finished, url: None, error: None });
    if let Some(TransferCounts { jobs, slots, records }) = moved {
        (line["jobs"], line["slots"], line["records"]) = (jobs.into(), slots.into(), records.into());
    }
    print_json(&line);
    Status::Finished
}

fn act(command: Command, terminal: &Terminal) -> Result<Option<TransferCounts>, Problem> {
    let home = Home::open(&terminal.home)?;
    let database = Database::of(&home).ok_or_else(|| {
        let hint = format!(r#"add ledger = {{ postgres = {{ env = "DATABASE_URL" }} }} to {SHARED_FILE}"#);
        Problem::new(Code::Usage, "this home's ledger is in files, and it names no database", hint)
    })?;
    let (verb, moved) = match command {
        Command::Migrate => {
            tracing::info!(
                "{}",
                match database.migrate()? {
                    (before, after) if before == after => format!("the tables already have version {after}"),
                    (_, after) => format!("the tables now have version {after}"),
                }
            );
            return Ok(None);
        }
        Command::Import { from } => ("imported", database.import(&from.unwrap_or_else(|| home.ledger()))?),
        Command::Export { to } => ("exported", database.export(&to)?),
    };
    let TransferCounts { jobs, slots, records } = moved;
    tracing::info!("{verb} {records} record(s), in {slots} slot(s) of {jobs} job(s)");
    Ok(Some(moved))
}
