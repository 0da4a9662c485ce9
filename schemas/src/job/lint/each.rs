//! Lints an artifact's `each` and `inputs`.

use super::{JobFile, LintResult, require, steps::exists};
use crate::{
    Name,
    job::{Each, Job, Outline, WrittenText},
};

pub(super) fn shown_inputs(name: &Name, text: &WrittenText, file: &JobFile) -> LintResult {
    let Some(inputs) = &text.inputs else { return Ok(()) };
    let key = format!("artifacts.{name}.inputs");
    require(
        text.rules().each.is_some(),
        &key,
        "only a text with `each` is shown some of the inputs",
        "remove it",
    )?;
    inputs.iter().try_for_each(|input| exists(&key, "input", input, file.inputs.keys()))
}

pub(super) fn job(job: &Job) -> LintResult {
    for name in job.artifacts.keys() {
        let Some(each) = job.each(name) else { continue };
        senders(job, name, each)?;
        article(job, name, each)?;
    }
    Ok(())
}

fn senders(job: &Job, name: &Name, Each { param, .. }: &Each) -> LintResult {
    let key = format!("artifacts.{name}.each");
    let mut first = None;
    for step in job.steps.iter().filter(|step| step.send.as_ref() == Some(name)) {
        let values = step.params.get(param);
        require(
            values.is_some_and(|values| values.is_closed()),
            &key,
            format!("step `{}` sends it, and has no parameter `{param}` with `from` or `enum`", step.id),
            format!(r#"add one, such as params.{param} = {{ from = "inputs.issues", field = "/number" }}"#),
        )?;
        require(
            *first.get_or_insert(values) == values,
            &key,
            format!("the steps that send it take `{param}` from different places"),
            "give each of them the same parameter",
        )?;
    }
    Ok(())
}

/// The decision sees every item, so nothing that it wrote may become part of one item's text.
fn article(job: &Job, name: &Name, Each { param, .. }: &Each) -> LintResult {
    let artifact = job.text(name);
    if !artifact.is_article() {
        return Ok(());
    }
    let key = |leaf: &str| format!("artifacts.{name}.{leaf}");
    let limits = artifact.limits();
    require(
        job.text_rules(name).title.is_some(),
        &key("each"),
        "with `each`, an article's title is the job's",
        format!(r#"add one, such as title = "About {{{param}}}""#),
    )?;
    require(
        matches!(limits.outline, Outline::Fixed(_)) || limits.outline == Outline::default(),
        &key("outline"),
        "with `each`, the model chooses no headings",
        r###"list them, as in outline = ["## Cause", "## Next"]"###,
    )?;
    require(
        limits.tags.count().least() == 0 && limits.tags.allowed.as_ref().is_none_or(Vec::is_empty),
        &key("tags"),
        "with `each`, the model chooses no tags",
        "remove `tags`",
    )
}
