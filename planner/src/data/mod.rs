//! `planner data`: the data routes that may ask a model.

mod learn;

use std::path::{Path, PathBuf};

use handoff_cli::{
    Terminal,
    data::{Places, Rows},
};
use handoff_data::{Expected, Input, Library, OutFolder, Task};
use handoff_home::Home;
use handoff_planning::data::DataModels;
use handoff_schemas::{
    Problem, Status,
    data::{Report, Route},
    json,
};

const EXAMPLES: &str = "\
Examples:
  planner data learn tidy-items --cases cases/tidy-items
  planner data solve tidy-items --input items=items.csv --out out
  planner data propose --goal 'Tidy the items' --input items=items.csv --out out

The model is the [model] of handoff.toml, or else the embedded one.";

#[derive(Debug, clap::Subcommand)]
pub enum DataSubcommand {
    /// Have a model write a skill, solve one task, or propose a pipeline
    #[command(after_help = EXAMPLES)]
    Data {
        #[command(subcommand)]
        route: ModelRoute,
        /// Add each call to the model, with its prompt and reply, to this file
        #[arg(long, global = true, value_name = "FILE")]
        transcript: Option<PathBuf>,
    },
}

#[derive(Debug, clap::Subcommand)]
pub enum ModelRoute {
    /// Have a model write a contract's program, and admit it if it passes cases that the model never saw
    Learn(learn::LearnArguments),
    /// Have a model do this one task. No skill is admitted
    Solve {
        /// `tidy-items` for contracts/tidy-items.json
        contract: String,
        #[command(flatten)]
        rows: Rows,
    },
    /// Have a model chain this home's contracts into pipeline.json. Nothing is run
    Propose {
        /// What the pipeline should give, in plain words
        #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        goal: String,
        #[command(flatten)]
        places: Places,
    },
}

pub fn run(DataSubcommand::Data { route, transcript }: DataSubcommand, terminal: &Terminal) -> Status {
    crate::signals::stop_cleanly();
    let home = match Home::open(&terminal.home) {
        Ok(home) => home,
        Err(problem) => return terminal.report_data(None, Err(problem)),
    };
    let models = DataModels { home: &home, transcript: transcript.as_deref() };
    match route {
        ModelRoute::Learn(arguments) => learn::run(&arguments, models, terminal),
        ModelRoute::Solve { contract, rows } => {
            let result = solve(models, &contract, &rows);
            terminal.report_data(Some(&rows.places.out), result)
        }
        ModelRoute::Propose { goal, places } => {
            let result = propose(models, &goal, &places);
            terminal.report_data(Some(&places.out), result)
        }
    }
}

fn solve(models: DataModels<'_>, contract: &str, rows: &Rows) -> Result<Report, Problem> {
    let contract = Library(models.home).contract(contract)?;
    let task = Task::read(&contract, &Input::files(rows.places.inputs()?));
    OutFolder::fill(&rows.places.out, Route::Solve, &rows.files(), task, |task, folder, report| {
        let read = |file: &Path| Expected::read(&Input::file(file), &contract);
        let expected = rows.expected.as_deref().map(read).transpose()?;
        folder.write_rows(rows.format, |output| {
            handoff_planning::data::solve(models, &task, expected.as_ref(), output, report)
        })
    })
}

fn propose(models: DataModels<'_>, goal: &str, places: &Places) -> Result<Report, Problem> {
    let inputs = places.inputs().map(Input::files);
    OutFolder::fill(&places.out, Route::Propose, &places.files(), inputs, |inputs, folder, report| {
        let pipeline = handoff_planning::data::propose(models, goal, &inputs, report)?;
        let path = folder.write_pipeline(&json::pretty(&pipeline))?;
        let steps: Vec<_> = pipeline.steps.iter().map(|step| &*step.contract).collect();
        tracing::info!(
            "proposed: {}. Nothing was run. Read {}, then give it to `executor data pipeline`",
            steps.join(", then "),
            path.display()
        );
        Ok(())
    })
}
