//! `executor data`: runs admitted skills, and never turns to a model.

use std::path::Path;

use handoff_cli::{Terminal, data::Rows};
use handoff_data::{Expected, Flow, Input, Inputs, Library, OutFolder, Pipeline, Work};
use handoff_home::Home;
use handoff_schemas::{
    Name, Problem, Status,
    data::{Report, Route},
};
use indicatif::{ProgressBar, ProgressStyle};

pub const EXAMPLES: &str = "\
Examples:
  executor data apply tidy-items --input items=items.csv --out out
  executor data pipeline pipelines/stocked.json --input items=items.csv --input stock=stock.csv --out out";

#[derive(Debug, clap::Subcommand)]
pub enum DataCommand {
    /// Run the one admitted skill of a contract
    Apply {
        /// `tidy-items` for contracts/tidy-items.json
        contract: String,
        #[command(flatten)]
        rows: Rows,
    },
    /// Run several contracts in order. A failure stops the later ones
    Pipeline {
        /// A pipeline's file, or `stocked` for pipelines/stocked.json
        file: String,
        #[command(flatten)]
        rows: Rows,
    },
}

pub fn data(terminal: &Terminal, command: &DataCommand) -> anyhow::Result<Status> {
    let (DataCommand::Apply { rows, .. } | DataCommand::Pipeline { rows, .. }) = command;
    let home = Home::open(&terminal.home)?;
    let library = Library(&home);
    let (route, pipeline) = match command {
        DataCommand::Apply { contract, .. } => {
            let contract = library.contract(contract)?;
            (Route::Apply, Pipeline::of_contract(contract))
        }
        DataCommand::Pipeline { file, .. } => {
            let pipeline = library.pipeline(file)?;
            (Route::Pipeline, pipeline)
        }
    };
    let inputs = Input::files(rows.places.inputs()?);
    pipeline.require_inputs(&inputs)?;
    let report = write_output(terminal, route, Flow::new(pipeline, library), &inputs, rows);
    Ok(terminal.report_data(Some(&rows.places.out), report))
}

fn write_output(
    terminal: &Terminal,
    route: Route,
    flow: Result<Flow, Problem>,
    inputs: &Inputs<'_>,
    rows: &Rows,
) -> Result<Report, Problem> {
    OutFolder::fill(&rows.places.out, route, &rows.files(), flow, |flow, folder, report| {
        let read = |file: &Path| Expected::read(&Input::file(file), flow.contract());
        let expected = rows.expected.as_deref().map(read).transpose()?;
        let scratch = folder.scratch();
        // It draws only on a terminal.
        let bar = if terminal.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let work = Work {
            expected: expected.as_ref(),
            on_step: &|step, bytes| restart_bar(&bar, step, bytes),
            on_bytes: &|bytes| bar.inc(bytes),
            ..Work::quiet(inputs, &scratch)
        };
        let written = folder.write_rows(rows.format, |output| flow.run(&work, output, report));
        bar.finish_and_clear();
        written
    })
}

fn restart_bar(bar: &ProgressBar, step: &Name, bytes: Option<u64>) {
    let template = match bytes {
        Some(_) => "{msg} {wide_bar} {bytes} of {total_bytes}, {eta} left",
        None => "{msg} {spinner} {bytes}",
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the template is well-formed"));
    bar.reset();
    bar.set_length(bytes.unwrap_or_default());
    bar.set_message(step.to_string());
}
