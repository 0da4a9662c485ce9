//! What `planner check` warns of: a job that is valid, and does less than its author may think.

use handoff_schemas::{
    Name,
    job::{Destination, Input, InputSource, Job, Model, Outline, Param, Setting, Sources, Step},
    placeholder::{self, Placeholder},
};

pub fn warnings(job: &Job) -> Vec<String> {
    let is_embedded =
        job.prompt.is_some() && job.models.iter().any(|model| matches!(model, Model::Embedded(_)));
    let mut warnings: Vec<_> = job.steps.iter().flat_map(|step| placeholders_in_json(job, step)).collect();
    warnings.extend(job.inputs.iter().flat_map(|(name, input)| times_in_address(job, name, input)));
    warnings.extend(job.steps.iter().filter_map(|step| pull_request_elsewhere(job, step)));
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

/// A remote may go by any name, so this is no error.
fn pull_request_elsewhere(job: &Job, step: &Step) -> Option<String> {
    let push = job.step(job.step_rules(&step.id).pull_request.as_ref()?)?;
    let (Destination::Git(git), Destination::Github(forge)) =
        (&job.destinations[push.to.first()?], &job.destinations[step.to.first()?])
    else {
        return None;
    };
    (!git.remote.to_lowercase().contains(&forge.repository.to_lowercase())).then(|| {
        format!(
            "step `{}` opens a pull request in {}, and `{}` may push the branch to another repository",
            step.id, forge.repository, push.id
        )
    })
}

fn times_in_address(job: &Job, name: &Name, input: &Input) -> Vec<String> {
    let InputSource::Url(Setting::Plain(url)) = input.source() else { return Vec::new() };
    let repeats = |step: &Step| {
        step.times().most() > 1 && step.params.values().any(|param| param.input() == Some(name))
    };
    let warning = |(range, _): (std::ops::Range<usize>, _)| match &url[range] {
        "{since}" if input.unseen => Some(format!(
            "an item of `{name}` that a run leaves out or holds is never offered again once {{since}} moves past it; use `unseen` alone"
        )),
        "{since}" if job.steps.iter().any(repeats) => Some(format!(
            "if one item of `{name}` fails, {{since}} stays, and the next slot acts on the others again; use `unseen` in its place"
        )),
        "{since}" | "{slot}" => None,
        other => Some(format!(
            "{other} in input `{name}` is sent as it is written; only {{since}} and {{slot}} are filled in"
        )),
    };
    placeholder::find(url).filter_map(warning).collect()
}
