//! Gathers what a model is shown. The text that comes out of here is both saved and put in the prompt,
//! so the two cannot differ.

mod error;
mod feeds;
mod html;
mod items;
mod json_list;
mod pages;

use std::collections::HashSet;

use error::InputError;
use handoff_home::Source;
use handoff_schemas::{
    Name, Problem,
    check::Inputs,
    job::{InputSource, Job},
    plan::{PlannedInput, input_file},
};
use handoff_store::{DeadInputs, Draft};
use handoff_sys::disk::RealDisk;
use items::ItemList;
use json_list::Filter;

use crate::{attempt::RunRequest, error::PlanError};

/// All the inputs of one run.
#[derive(Default)]
pub(crate) struct RunInputs {
    /// The text of each input that could be read.
    pub texts: Inputs,
    /// What the plan says of each input, read or not.
    pub records: Vec<PlannedInput>,
}

impl RunInputs {
    /// The first input that is empty, of those with `skip_if_empty`.
    pub fn first_empty<'j>(&self, job: &'j Job) -> Option<&'j Name> {
        let is_empty = |name: &Name| self.texts.get(name).is_none_or(|text| matches!(text.trim(), "" | "[]"));
        let (name, _) = job.inputs.iter().find(|(name, input)| input.skip_if_empty && is_empty(name))?;
        Some(name)
    }
}

/// One input, with what the plan says of it.
pub(crate) struct GatheredInput {
    pub record: PlannedInput,
    /// `None` for an optional input that could not be read.
    pub text: Option<String>,
}

/// Reads each of the job's inputs, and saves it in the draft. A repair reuses the replaced run's.
pub(crate) fn gather_all(request: RunRequest<'_>, draft: &mut Draft<'_>) -> Result<RunInputs, Problem> {
    let RunRequest { home, job, run, memory, replaces, .. } = request;
    let mut inputs = RunInputs::default();
    for (name, input) in &job.inputs {
        let gathered = match replaces.and_then(|replaced| replaced.input(name)) {
            Some(as_then) => as_then,
            None => {
                let source = Source { home, job, input, slot: run.slot, since: memory.since };
                gather(source, name, memory.reserved_items.get(name).unwrap_or(&HashSet::new()))?
            }
        };
        log_progress(name, &gathered);
        if let Some(text) = gathered.text {
            draft.append(&input_file(name), text.as_bytes())?;
            inputs.texts.insert(name.clone(), text);
        }
        inputs.records.push(gathered.record);
    }
    // What a repair reuses says nothing of whether an input works today.
    if replaces.is_none() {
        DeadInputs::note(&RealDisk, &home.runs().job(&job.name), &inputs.records, home.now())?;
    }
    Ok(inputs)
}

/// `reserved` holds the ids of the items that other runs have published or are holding.
fn gather(source: Source<'_>, name: &Name, reserved: &HashSet<String>) -> Result<GatheredInput, Problem> {
    let secrets = &source.home.secrets;
    let mut record = PlannedInput::new(name.clone());
    if source.input.pin {
        record.since = source.since.map(|slot| slot.time());
    }
    match read(source, reserved, &mut record) {
        Ok(text) if secrets.appear_in(&text) => Err(PlanError::SecretInInput { input: name.clone() }.into()),
        Ok(text) => {
            record.file = Some(input_file(name));
            Ok(GatheredInput { record, text: Some(text) })
        }
        Err(error) if source.input.optional => {
            let missing = Some(secrets.redact(&error.to_string()));
            Ok(GatheredInput {
                record: PlannedInput { missing, ..PlannedInput::new(name.clone()) },
                text: None,
            })
        }
        Err(error) => {
            let problem = Problem::from(error);
            Err(Problem { message: format!("input `{name}`: {problem}. No model was called"), ..problem })
        }
    }
}

fn read(
    source: Source<'_>,
    reserved: &HashSet<String>,
    record: &mut PlannedInput,
) -> Result<String, InputError> {
    let input = source.input;
    let filtered = |mut list: ItemList| {
        let mut filter = Filter::of(input);
        filter.apply(&mut list);
        filter.finish().map(|()| list)
    };
    let list = match (input.source(), &input.next) {
        (InputSource::Feeds(places), _) => filtered(feeds::read(source, places, &mut record.missing_feeds)?)?,
        (InputSource::Url(url), Some(next)) => pages::read(source, url, next, reserved)?,
        _ => {
            let (text, cut_at_bytes) = source.text().map_err(InputError::Unreadable)?;
            record.cut_at_bytes = cut_at_bytes;
            if !input.has_items() {
                return Ok(text);
            }
            if input.is_json_list() {
                filtered(json_list::items(&text, input)?)?
            } else {
                ItemList::split(&text, input.id.as_deref())?
            }
        }
    };
    list.show(source.input, reserved, record)
}

fn log_progress(name: &Name, GatheredInput { record, text }: &GatheredInput) {
    for cause in &record.missing_feeds {
        tracing::info!("a feed is left out: {cause}");
    }
    let cut = match (record.cut_at_bytes, record.items_left_out) {
        (Some(_), _) => ", cut at `max_bytes`".into(),
        (_, Some(count)) => format!(", with {count} more items left out"),
        (None, None) => String::new(),
    };
    match text {
        Some(text) => tracing::info!("input {name}: {} bytes{cut}", text.len()),
        None => tracing::info!("input {name} is left out: {}", record.missing.as_deref().unwrap_or_default()),
    }
}
