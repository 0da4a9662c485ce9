//! `planner data learn`.

use std::path::PathBuf;

use handoff_cli::Terminal;
use handoff_data::{Candidate, Cases, Contract, Library, OutFolder};
use handoff_planning::data::Consultant;
use handoff_schemas::{
    Code, Problem, Status,
    data::{Report, Route, Verification},
};

#[derive(Debug, clap::Args)]
pub struct Arguments {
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

pub fn run(arguments: &Arguments, consultant: &Consultant<'_>, terminal: &Terminal) -> Status {
    let prepared = Library(consultant.home)
        .contract(&arguments.contract)
        .and_then(|contract| Ok((Cases::read(&arguments.cases, &contract)?, contract)));
    let mut skill_path = None;
    let mut learn = |(cases, contract), report: &mut Report| {
        admit(arguments, consultant, &contract, &cases, report).map(|path| skill_path = Some(path))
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
    arguments: &Arguments,
    consultant: &Consultant<'_>,
    contract: &Contract,
    cases: &Cases,
    report: &mut Report,
) -> Result<PathBuf, Problem> {
    let skill = match &arguments.program {
        None => consultant.learn(contract, cases, report)?,
        Some(path) => Candidate::new(Library::program(path)?, contract)
            .map_err(|cause| {
                Problem::new(Code::NotAdmitted, cause, "mend it; docs/skills.md defines the language")
            })
            .and_then(|candidate| candidate.admit(contract, cases, None))
            .map_err(|problem| problem.about(path.display()))?,
    };
    let (path, retired) = Library(consultant.home).save(&skill)?;
    retired.iter().for_each(|old| tracing::info!("the skill that it replaces is now {}", old.display()));
    let (path_shown, count) = (path.display(), cases.count());
    tracing::info!(
        "admitted {path_shown}: it passed {count} cases. Read its program, since cases prove no more"
    );
    report.verification = Verification::Expected;
    report.steps.push(contract.record(Some(skill.file.sha256)));
    Ok(path)
}
