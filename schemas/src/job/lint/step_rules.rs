//! Lints a step's `once_per`, `reply_to`, `pull_request`, `needs` and `on_failure = "skip_item"`.

use super::{LintError, LintResult, require};
use crate::{
    Name,
    job::{Destination, Job, OnFailure, Step},
};

pub(super) fn step(job: &Job, index: usize, step: &Step) -> LintResult {
    let key = |leaf: &str| format!("steps[{index}].{leaf}");
    let rules = job.step_rules(&step.id);
    let earlier = &job.steps[..index];
    if rules.once_per.is_some() {
        once_per(&key("once_per"), step)?;
        if let Some(leader) = rules.follows() {
            let cause = format!("this step is sent whenever `{leader}` is");
            return Err(LintError::new(
                key("once_per"),
                cause,
                format!("move it to `{leader}`, which holds both back"),
            ));
        }
    }
    if let Some(id) = &rules.needs {
        needs(&key("needs"), job, step, id, earlier)?;
    }
    if let Some(id) = &rules.reply_to {
        let key = key("reply_to");
        reply_to(&key, job, step, single_step(&key, id, earlier)?)?;
    }
    if let Some(id) = &rules.pull_request {
        let key = key("pull_request");
        pull_request(&key, job, step, single_step(&key, id, earlier)?)?;
    }
    require(
        !rules.skips_item || job.item_param(step).is_some(),
        &key("on_failure"),
        "this step is about no item of an artifact with `each`",
        r#"write "continue" or "stop""#,
    )
}

/// A model that could spell the key another way would get round the hold.
fn once_per(key: &str, step: &Step) -> LintResult {
    let names_it =
        |name: &Name| if step.key.is_empty() { step.times().most() > 1 } else { step.key.contains(name) };
    match step.params.iter().find(|(name, param)| names_it(name) && !param.is_closed()) {
        Some((name, _)) => Err(LintError::new(
            key,
            format!("`{name}` tells this step's instances apart, and the model may make up its value"),
            "set `key` to parameters that have `enum` or `from`",
        )),
        None => Ok(()),
    }
}

fn needs(key: &str, job: &Job, step: &Step, id: &Name, earlier: &[Step]) -> LintResult {
    let needed = earlier.iter().find(|step| step.id == *id).ok_or_else(|| {
        LintError::new(
            key,
            format!("no step `{id}` comes before this one"),
            "fix the name, or reorder the steps",
        )
    })?;
    let item_of = |step: &Step| job.item_param(step).map(|name| step.params[name].clone());
    require(
        item_of(step).is_some() && item_of(step) == item_of(needed),
        key,
        format!("this step and `{id}` are not about the same items of an artifact with `each`"),
        "give both the same parameter",
    )?;
    require(
        needed.on_failure == OnFailure::Stop || job.step_rules(id).skips_item,
        key,
        format!("later steps go on if `{id}` fails"),
        format!(r#"give `{id}` on_failure = "skip_item""#),
    )
}

fn single_step<'s>(key: &str, id: &Name, earlier: &'s [Step]) -> Result<&'s Step, LintError> {
    earlier.iter().find(|step| step.id == *id && step.runs_exactly_once()).ok_or_else(|| {
        let cause = format!("no step `{id}` runs exactly once before this one");
        LintError::new(key, cause, "fix the name, or reorder the steps")
    })
}

fn reply_to(key: &str, job: &Job, step: &Step, parent: &Step) -> LintResult {
    let has_threads =
        |to: &Name| matches!(job.destinations[to], Destination::Mastodon(_) | Destination::Bluesky(_));
    require(step.to.iter().all(has_threads), key, "only `mastodon` and `bluesky` have threads", "remove it")?;
    require(
        step.to.len() == 1 && step.to == parent.to,
        key,
        format!("this step and `{}` may go to different places", parent.id),
        "give both the same one destination",
    )
}

fn pull_request(key: &str, job: &Job, step: &Step, push: &Step) -> LintResult {
    let is_a_forge = |to: &Name| matches!(job.destinations[to], Destination::Github(_));
    require(step.to.iter().all(is_a_forge), key, "only `github` opens a pull request", "remove it")?;
    let makes_a_branch =
        |to: &Name| matches!(&job.destinations[to], Destination::Git(git) if git.new_branch.is_some());
    require(
        push.to.iter().all(makes_a_branch),
        key,
        format!("step `{}` pushes no new branch", push.id),
        r#"send it to a `git` destination that has new_branch = "notes/{date}""#,
    )?;
    require(
        step.runs_exactly_once() && step.params.keys().all(|name| matches!(&**name, "title" | "body")),
        key,
        "a branch has one pull request, whose only parameters are `title` and `body`",
        "remove `times`, and any other parameter",
    )
}
