//! The examples that a program must pass: a folder for each, with a file for each input and for the result.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use handoff_schemas::{
    Code, Problem,
    data::{Case, Format, Report, Route},
    text::{decode, list},
};

use crate::{Contract, Expected, Flow, Input, Inputs, Output, Work, error::RowError, read::Table};

pub const EXPECTED: &str = "expected";
const CASES_MIN: usize = 2;
/// Every run replays them.
const BYTES_MAX: usize = 8 << 20;

/// Enough cases, each of which keeps the contract's schemas.
pub struct Cases(pub(crate) Vec<Case>);

impl Cases {
    pub fn read(folder: &Path, contract: &Contract) -> Result<Self, Problem> {
        let mut cases = Vec::new();
        let mut bytes_left = BYTES_MAX;
        for path in entries(folder)?.into_iter().filter(|path| path.is_dir()) {
            let mut case = Case { name: file_name(&path), files: Default::default() };
            for file in entries(&path)? {
                let name = file_name(&file);
                if contract.inputs.contains_key(role(&name)) || role(&name) == EXPECTED {
                    let bytes = Input::file(&file).read_all(BYTES_MAX, "keep cases short")?;
                    bytes_left = bytes_left.checked_sub(bytes.len()).ok_or_else(|| {
                        let cause = format!("the cases are larger than the limit of {} MiB", BYTES_MAX >> 20);
                        RowError::limit(cause, "keep the rows that show a rule").at(folder.display())
                    })?;
                    let text = decode(&bytes).map_err(|error| {
                        RowError::new(error.to_string(), "save it as UTF-8").at(file.display())
                    })?;
                    case.files.insert(name, text.lines().map(str::to_owned).collect());
                }
            }
            cases.push(case);
        }
        Self::check(cases, contract).map_err(|problem| problem.about(folder.display()))
    }

    pub(crate) fn check(cases: Vec<Case>, contract: &Contract) -> Result<Self, Problem> {
        let mut distinct = HashSet::new();
        for case in &cases {
            let rows = with_files(case, contract, |inputs, _| {
                let read =
                    |(name, input)| Table::read(input, &contract.inputs[name], contract.file.decimal_mark);
                inputs.iter().map(|input| Ok(read(input)?.json_lines())).collect::<Result<Vec<_>, _>>()
            })?;
            if rows.iter().any(|rows| !rows.is_empty()) {
                distinct.insert(rows);
            }
        }
        if distinct.len() < CASES_MIN {
            let message = format!(
                "a skill needs at least {CASES_MIN} different cases with rows, and has {}",
                distinct.len()
            );
            return Err(Problem::new(Code::Usage, message, layout(contract)));
        }
        Ok(Self(cases))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

/// Fails on the first case that the flow does not pass. The message may quote an expected result.
pub fn replay(cases: &[Case], flow: &Flow) -> Result<(), Problem> {
    cases.iter().try_for_each(|case| {
        with_files(case, flow.contract(), |inputs, expected| {
            // One step needs no scratch folder.
            let work = Work { expected: Some(expected), ..Work::quiet(inputs, Path::new("")) };
            let output = Output { format: Format::Jsonl, rows: &mut io::sink(), issues: &mut io::sink() };
            flow.run(&work, output, &mut Report::new(Route::Learn))
        })
    })
}

fn with_files<T>(
    case: &Case,
    contract: &Contract,
    work: impl FnOnce(&Inputs<'_>, &Expected) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let texts: Vec<_> = case.files.iter().map(|(name, lines)| (name, lines.join("\n"))).collect();
    let file = |wanted: &str| match texts.iter().filter(|(name, _)| role(name) == wanted).collect::<Vec<_>>()
        [..]
    {
        [(name, text)] => Ok(Input::bytes(format!("{}/{name}", case.name), text.as_bytes())),
        ref found => {
            let message =
                format!("the case `{}` has {} files for `{wanted}`, and needs one", case.name, found.len());
            Err(Problem::new(Code::Usage, message, layout(contract)))
        }
    };
    let inputs =
        contract.inputs.keys().map(|name| Ok((name.clone(), file(name)?))).collect::<Result<_, Problem>>()?;
    work(&inputs, &Expected::read(&file(EXPECTED)?, contract)?)
}

fn layout(contract: &Contract) -> String {
    let files = contract.inputs.keys().map(|name| &**name).chain([EXPECTED]);
    format!("give each case a folder that holds {}, each ending in .json, .jsonl or .csv", list(files))
}

/// Which input a file is for: its name without the extension.
fn role(file: &str) -> &str {
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>, Problem> {
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = listed.map_err(|error| {
        Problem::new(Code::Usage, format!("{}: {error}", folder.display()), "name a folder of cases")
    })?;
    paths.retain(|path: &PathBuf| !file_name(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}
