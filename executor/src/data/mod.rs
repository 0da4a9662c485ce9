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

const EXAMPLES: &str = "\
Examples:
  executor data apply tidy-items --input items=items.csv --out out
  executor data pipeline pipelines/stocked.json --input items=items.csv --input stock=stock.csv --out out";

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Clean data with admitted skills, and no model
    #[command(subcommand, after_help = EXAMPLES)]
    Data(DataCommand),
}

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

pub fn run(Command::Data(command): Command, terminal: &Terminal) -> Status {
    let (DataCommand::Apply { rows, .. } | DataCommand::Pipeline { rows, .. }) = &command;
    let ended = Home::open(&terminal.home).and_then(|home| {
        let library = Library(&home);
        let (route, pipeline) = match &command {
            DataCommand::Apply { contract, .. } => {
                (Route::Apply, Pipeline::of_contract(library.contract(contract)?))
            }
            DataCommand::Pipeline { file, .. } => (Route::Pipeline, library.pipeline(file)?),
        };
        let inputs = Input::files(rows.places.inputs()?);
        pipeline.require_inputs(&inputs)?;
        fill(terminal, route, Flow::new(pipeline, library), &inputs, rows)
    });
    terminal.report_data(Some(&rows.places.out), ended)
}

fn fill(
    terminal: &Terminal,
    route: Route,
    flow: Result<Flow, Problem>,
    inputs: &Inputs<'_>,
    rows: &Rows,
) -> Result<Report, Problem> {
    OutFolder::fill(&rows.places.out, route, &rows.files(), flow, |flow, folder, report| {
        let read = |file: &Path| Expected::read(&Input::file(file), flow.contract());
        let (expected, scratch) = (rows.expected.as_deref().map(read).transpose()?, folder.scratch());
        // It draws only on a terminal.
        let bar = if terminal.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let work = Work {
            expected: expected.as_ref(),
            on_step: &|step, bytes| restart(&bar, step, bytes),
            on_bytes: &|bytes| bar.inc(bytes),
            ..Work::quiet(inputs, &scratch)
        };
        let written = folder.write_rows(rows.format, |output| flow.run(&work, output, report));
        bar.finish_and_clear();
        written
    })
}

fn restart(bar: &ProgressBar, step: &Name, bytes: Option<u64>) {
    let template = match bytes {
        Some(_) => "{msg} {wide_bar} {bytes} of {total_bytes}, {eta} left",
        None => "{msg} {spinner} {bytes}",
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the template is well-formed"));
    bar.reset();
    bar.set_length(bytes.unwrap_or_default());
    bar.set_message(step.to_string());
}
