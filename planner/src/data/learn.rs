//! `planner data learn`.

use std::path::PathBuf;

use handoff_cli::Terminal;
use handoff_data::{Candidate, Cases, Contract, Library, OutFolder};
use handoff_planning::data::DataModels;
use handoff_schemas::{
    Code, Problem, Status,
    data::{Report, Route, Verification},
};

#[derive(Debug, clap::Args)]
pub struct LearnArguments {
    /// `tidy-items` for contracts/tidy-items.json
    contract: String,
    /// A folder with a folder for each case, which holds a file for each input, and expected.json
    #[arg(long, value_name = "DIR")]
    cases: PathBuf,
    /// Take this program as the candidate, and ask no model
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
    /// Write report.json in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(arguments: &LearnArguments, models: DataModels<'_>, terminal: &Terminal) -> Status {
    let prepared = Library(models.home)
        .contract(&arguments.contract)
        .and_then(|contract| Ok((Cases::read(&arguments.cases, &contract)?, contract)));
    let mut skill_path = None;
    let mut learn = |(cases, contract), report: &mut Report| -> Result<(), Problem> {
        skill_path = Some(admit(arguments, models, &contract, &cases, report)?);
        Ok(())
    };
    let ended = match &arguments.out {
        Some(out) => {
            OutFolder::fill(out, Route::Learn, &[], prepared, |prepared, _, report| learn(prepared, report))
        }
        None => {
            let mut report = Report::new(Route::Learn);
            prepared.and_then(|prepared| learn(prepared, &mut report)).map(|()| report)
        }
    };
    terminal.report_data(skill_path.as_deref(), ended)
}

/// Returns the skill's path.
fn admit(
    arguments: &LearnArguments,
    models: DataModels<'_>,
    contract: &Contract,
    cases: &Cases,
    report: &mut Report,
) -> Result<PathBuf, Problem> {
    let skill = match &arguments.program {
        None => handoff_planning::data::learn(models, contract, cases, report)?,
        Some(path) => Candidate::new(Library::program(path)?, contract)
            .map_err(|cause| {
                Problem::new(Code::NotAdmitted, cause, "fix it; docs/skills.md defines the language")
            })
            .and_then(|candidate| candidate.admit(contract, cases, None))
            .map_err(|problem| problem.about(path.display()))?,
    };
    let (path, retired) = Library(models.home).save(&skill)?;
    for old in retired {
        tracing::info!("the skill that it replaces is now {}", old.display());
    }
    tracing::info!(
        "admitted {}: it passed {} cases. Read its program, since cases prove no more",
        path.display(),
        cases.count()
    );
    report.verification = Verification::Expected;
    report.steps.push(contract.record(Some(skill.file.sha256)));
    Ok(path)
}
