//! `executor edit`.

mod sheet;

use std::path::{Path, PathBuf};

use handoff_cli::{Terminal, print_json};
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::{
    Code, Digest, Problem, Status, correction::Correction, job::Artifact, result::Line, text,
};
use handoff_status::review::{self, CorrectionRequest, Description, ReviewTarget, Verdict};

use crate::approve_reject::VerdictOptions;

#[derive(Debug, clap::Args)]
pub struct EditOptions {
    #[command(flatten)]
    verdict: VerdictOptions,
    /// Put this file's text in the place of an artifact's, such as article=fixed.md or reply/412=fixed.md
    #[arg(long, value_name = "NAME=FILE")]
    artifact: Vec<String>,
    /// The article's new title. Where the run has several, write NAME=TEXT
    #[arg(long, value_name = "TEXT")]
    title: Vec<String>,
    /// Leave out this effect, such as 'label[412]'
    #[arg(long, value_name = "STEP")]
    drop: Vec<String>,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Take the place of an edit that is saved and not yet sealed
    #[arg(long)]
    replace: bool,
    /// Open this file, which a refused edit has left, in place of the run's own text
    #[arg(long, value_name = "FILE", conflicts_with_all = ["artifact", "title", "drop"])]
    resume: Option<PathBuf>,
}

pub fn edit(terminal: &Terminal, options: &EditOptions) -> anyhow::Result<Status> {
    let home = Home::open(&terminal.home)?;
    let folder = home.find_run(&options.verdict.run)?;
    let status = match save(&RealWorld::new(&home), &folder, options) {
        Ok(recorded) => {
            tracing::info!(
                "Saved the edit of seal {}. {}",
                recorded.seal.short(),
                terminal.pasteable(&recorded.outcome)
            );
            print_json(&recorded);
            recorded.line.status
        }
        // The line names the run, which `main` could not do.
        Err(problem) => terminal.report(&Line::stopped(Some(&folder), problem)),
    };
    Ok(status)
}

fn save(
    world: &RealWorld<'_>,
    folder: &Path,
    options: &EditOptions,
) -> Result<handoff_execution::RecordedVerdict, Problem> {
    let run = review::describe(world, folder)?;
    review::obstacle(&ReviewTarget::open(world, folder)?, &run.line, Verdict::Reject).map_or(Ok(()), Err)?;
    let (by, seal) = (options.verdict.name(), run.seal.to_string());
    let mut verdict =
        options.verdict.request(Verdict::Reject, &by, options.reason.as_deref().unwrap_or_default());
    verdict.seal = verdict.seal.or(Some(&seal));
    let record = |correction: &Correction, replaces: bool| {
        let seen: Vec<Digest> =
            run.corrections.iter().filter(|_| replaces).map(|saved| saved.sha256).collect();
        handoff_execution::record_correction(
            world,
            folder,
            &CorrectionRequest { verdict, correction, replaces: &seen },
        )
    };
    if !(options.artifact.is_empty() && options.title.is_empty() && options.drop.is_empty()) {
        return record(&from_options(&run, options)?, options.replace);
    }
    if run.editable.is_empty() {
        let hint = "`executor show` says where it stands. Only a text that is unsent, or an optional step, can be changed";
        return Err(Problem::new(Code::Usage, "this run has nothing that can be edited", hint));
    }
    // A new sheet starts from the edit that is saved, so its author has seen that.
    sheet::edit(&run, options.resume.as_deref(), |correction| {
        record(correction, options.replace || options.resume.is_none())
    })
}

fn from_options(run: &Description, options: &EditOptions) -> Result<Correction, Problem> {
    let mut correction = Correction::default();
    correction.drop.extend(options.drop.iter().cloned());
    for given in &options.artifact {
        let (name, file) = given.split_once('=').ok_or_else(|| {
            Problem::new(
                Code::Usage,
                format!("--artifact {} names no file", text::quote(given)),
                "write NAME=FILE, as in article=fixed.md",
            )
        })?;
        let earlier = correction.texts.insert(name.into(), read_text(Path::new(file), Artifact::BYTES_MAX)?);
        earlier.map_or(Ok(()), |_| Err(given_twice("--artifact", name)))?;
    }
    let titled: Vec<_> =
        run.editable.texts.iter().filter(|text| text.title.is_some()).map(|text| &*text.name).collect();
    for given in &options.title {
        let (name, title) =
            match (given.split_once('=').filter(|(name, _)| titled.contains(name)), &titled[..]) {
                (Some(named), _) => named,
                (None, [only]) => (*only, given.as_str()),
                (None, []) => {
                    return Err(Problem::new(
                        Code::Usage,
                        "this run has no title that can be changed",
                        "leave out --title",
                    ));
                }
                (None, several) => {
                    let message = format!("this run has several titles: those of {}", text::list(several));
                    return Err(Problem::new(Code::Usage, message, "write --title NAME=TEXT"));
                }
            };
        correction
            .titles
            .insert(name.into(), title.into())
            .map_or(Ok(()), |_| Err(given_twice("--title", name)))?;
    }
    Ok(correction)
}

fn given_twice(option: &str, name: &str) -> Problem {
    Problem::new(Code::Usage, format!("{option} is given twice for {}", text::quote(name)), "give it once")
}

fn read_text(path: &Path, bytes_max: usize) -> Result<String, Problem> {
    let refuse =
        |cause: String, hint| Problem::new(Code::Usage, format!("{}: {cause}", path.display()), hint);
    let bytes = handoff_home::read_file(path, bytes_max)
        .map_err(|error| refuse(error.to_string(), "check the path"))?;
    if bytes.len() > bytes_max {
        return Err(refuse(
            format!("it is larger than the limit of {} MiB", bytes_max >> 20),
            "make it smaller",
        ));
    }
    text::decode(&bytes).map_err(|error| refuse(error.to_string(), "save it as UTF-8"))
}
