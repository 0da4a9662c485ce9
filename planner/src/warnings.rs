//! What `planner check` warns of: a job that is valid, and does less than its author may think.

use handoff_schemas::{
    Name,
    job::{Input, InputSource, Job, Model, Outline, Param, Setting, Sources, Step},
    placeholder::{self, Placeholder},
};

pub fn warnings(job: &Job) -> Vec<String> {
    let is_embedded =
        job.prompt.is_some() && job.models.iter().any(|model| matches!(model, Model::Embedded(_)));
    let mut warnings: Vec<_> = job.steps.iter().flat_map(|step| placeholders_in_json(job, step)).collect();
    warnings.extend(job.inputs.iter().flat_map(|(name, input)| times_in_address(name, input)));
    if job.judge.as_ref().is_some_and(|judge| matches!(judge.model, Model::Embedded(_))) {
        warnings.push(
            "a model as small as the embedded one passes nearly everything, so it is of no use as a judge"
                .into(),
        );
    }
    for (name, artifact) in &job.artifacts {
        let rules = job.text_rules(name);
        if rules.sources == Sources::Cited && job.judge.is_none() {
            warnings.push(format!(
                "`{name}` is cited and the job has no [judge], so a sentence with no literal passes whatever it says"
            ));
        }
        if rules.has_sources()
            && is_embedded
            && matches!(&artifact.limits().outline, Outline::Fixed(all) if all.len() > 1)
        {
            warnings.push(format!(
                "the embedded model does not sort passages, so it leaves out the headings of `{name}`"
            ));
        }
    }
    warnings
}

/// The value `x","priority":"P1` would add a field to `{"summary":"{summary}"}`.
fn placeholders_in_json(job: &Job, step: &Step) -> Vec<String> {
    let command_lines = step.to.iter().flat_map(|to| job.destinations[to].command_lines()).chain(&step.when);
    let json_words = command_lines
        .flat_map(|argv| argv.iter())
        .filter(|word| ["\":", "[\""].iter().any(|mark| word.contains(mark)));
    let is_a_number = |param: &Param| matches!(param, Param::Schema(schema) if schema.get("type").is_some_and(|it| it == "integer" || it == "number"));
    let open = step.params.iter().filter(|(_, param)| param.listed().is_none() && !is_a_number(param));
    let is_in_json = |name: &&Name| {
        json_words.clone().any(|word| {
            placeholder::find(word).any(|(_, found)| found == Placeholder::Param((*name).clone()))
        })
    };
    let warning = |name| {
        format!(
            "step `{}` puts {{{name}}} inside JSON, where its value could add a field. Write {{{name}:json}} with no quotes, or use kind = \"http\"",
            step.id
        )
    };
    open.map(|(name, _)| name).filter(is_in_json).map(warning).collect()
}

fn times_in_address(name: &Name, input: &Input) -> Vec<String> {
    let InputSource::Url(Setting::Plain(url)) = input.source() else { return Vec::new() };
    let is_cut = input.max_items.or(input.max_bytes).is_some();
    let warning = |(range, _): (std::ops::Range<usize>, _)| match &url[range] {
        "{since}" if is_cut && input.unseen => Some(format!(
            "what input `{name}` leaves out is never offered again, because {{since}} moves past it"
        )),
        "{since}" | "{slot}" => None,
        other => Some(format!(
            "{other} in input `{name}` is sent as it is written; only {{since}} and {{slot}} are filled in"
        )),
    };
    placeholder::find(url).filter_map(warning).collect()
}
