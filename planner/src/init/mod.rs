//! `planner init`: starts a home that works as it stands. It replaces no file of the user's.

mod example;
mod example_files;
mod first_job;
mod scaffold_file;

use std::path::Path;

use handoff_cli::Terminal;
use handoff_home::{HomePaths, SCHEMAS_FOLDER};
use handoff_schemas::{Status, json, json_schema};
use scaffold_file::ScaffoldFile;

const SCHEMAS: [&str; 2] = ["job.schema.json", "handoff.schema.json"];

#[derive(Debug, clap::Args)]
pub struct InitOptions {
    /// Write this example, and not the first job
    #[arg(long, value_name = "NAME", value_parser = example::names())]
    example: Option<String>,
    /// Write only the schemas that editors read, in .handoff/, and replace older ones
    #[arg(long, conflicts_with = "example")]
    schemas: bool,
}

/// The files of a new home, and what to do with them.
struct Scaffold {
    files: Vec<ScaffoldFile>,
    next: String,
}

pub fn init(terminal: &Terminal, options: &InitOptions) -> anyhow::Result<Status> {
    let home = &terminal.home;
    if options.schemas {
        for schema in schemas(home) {
            schema.replace()?;
            tracing::info!("wrote {schema}");
        }
        return Ok(Status::Finished);
    }
    let scaffold = match &options.example {
        Some(name) => example::scaffold(home, name)?,
        None => first_job::scaffold(home),
    };
    for file in scaffold.files.into_iter().chain(schemas(home)) {
        // Not inside `info!`, whose arguments are not evaluated under --quiet.
        let is_new = file.create()?;
        if is_new {
            tracing::info!("wrote {file}");
        } else {
            tracing::info!("kept {file}, which was already there");
        }
    }
    tracing::info!("\n{}", scaffold.next);
    Ok(Status::Finished)
}

fn schemas(home: &Path) -> impl Iterator<Item = ScaffoldFile> {
    let wanted = json_schema::all().into_iter().filter(|(name, _)| SCHEMAS.contains(name));
    let folder = HomePaths::new(home).schemas();
    wanted.map(move |(name, schema)| ScaffoldFile::new(&folder, name, json::pretty(&schema)))
}
