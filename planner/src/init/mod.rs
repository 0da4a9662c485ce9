//! `planner init`: starts a home that works as it stands. It replaces no file of the user's.

mod example;
mod example_files;
mod first_job;
mod new_file;

use std::path::Path;

use handoff_cli::Terminal;
use handoff_home::{HomePaths, SCHEMAS_FOLDER};
use handoff_schemas::{Problem, Status, json, json_schema};
use new_file::NewFile;

const SCHEMAS: [&str; 2] = ["job.schema.json", "handoff.schema.json"];

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Write this example, and not the first job
    #[arg(long, value_name = "NAME", value_parser = example::names())]
    example: Option<String>,
    /// Write only the schemas that editors read, in .handoff/, and replace older ones
    #[arg(long, conflicts_with = "example")]
    schemas: bool,
}

/// The files of a new home, and what to do with them.
struct Start {
    files: Vec<NewFile>,
    next: String,
}

pub fn init(terminal: &Terminal, options: &Options) -> Result<Status, Problem> {
    let home = &terminal.home;
    if options.schemas {
        for schema in schemas(home) {
            schema.replace()?;
            tracing::info!("wrote {schema}");
        }
        return Ok(Status::Finished);
    }
    let start = match &options.example {
        Some(name) => example::start(home, name)?,
        None => first_job::start(home),
    };
    for file in start.files.into_iter().chain(schemas(home)) {
        tracing::info!(
            "{}",
            match file.create()? {
                true => format!("wrote {file}"),
                false => format!("kept {file}, which was already there"),
            }
        );
    }
    tracing::info!("\n{}", start.next);
    Ok(Status::Finished)
}

fn schemas(home: &Path) -> impl Iterator<Item = NewFile> {
    let wanted = json_schema::all().into_iter().filter(|(name, _)| SCHEMAS.contains(name));
    let folder = HomePaths::new(home).schemas();
    wanted.map(move |(name, schema)| NewFile::new(&folder, name, json::pretty(&schema)))
}
