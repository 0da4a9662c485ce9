//! A job's limits, and those of its destinations, in words. Services enforce few of them from a schema.

use handoff_schemas::{
    Name,
    check::TITLE_CHARS_MAX,
    decision::{Action, Decision},
    job::{Allowance, Artifact, Bounds, Job, Limits, Outline, Title},
    json,
};
use indexmap::IndexSet;

/// A limit on length that no reply comes near is only noise.
const LENGTH_TOLD_MAX: usize = 10_000;

pub fn decision_rules(job: &Job) -> Vec<String> {
    let meanings = job.actions.iter().map(|action| match action {
        Action::Act => "`act` to go ahead",
        Action::Skip => "`skip` if there is nothing worth doing",
        Action::GiveUp => "`give_up` if the task cannot be done",
    });
    let mut rules = Vec::new();
    if job.actions.len() > 1 {
        rules.push(format!("- `action` is {}.", meanings.collect::<Vec<_>>().join(", or ")));
    }
    for (name, artifact) in job.artifacts.iter().filter(|(_, artifact)| artifact.is_article()) {
        let limits = artifact.limits();
        let language = limits.language.as_ref().map(|language| format!(" in {}", language.english_name()));
        let outline = match &limits.outline {
            Outline::Fixed(headings) => format!("the headings {}", json::to_value(headings)),
            chosen => format!("an outline of {} headings", chosen.count()),
        };
        let language = language.unwrap_or_default();
        let tags = limits.tags.count();
        rules.push(format!(
            "- `{name}` is an article{language}, with a short plain title, {tags} tags and {outline}."
        ));
        let senders = job.steps.iter().filter(|step| step.send.as_ref() == Some(name));
        let taken = of_destinations(job, senders.flat_map(|step| step.to.iter()), on_title_and_tags);
        rules.extend(taken.iter().map(|rule| format!("- For `{name}`: {rule}")));
        if !limits.keywords.forbidden.is_empty() {
            rules.push(format!(
                "- `{name}` must never use these words: {}.",
                json::to_value(&limits.keywords.forbidden)
            ));
        }
    }
    let open_steps = job.steps.iter().filter(|step| step.leaves_a_choice());
    rules.extend(open_steps.map(|step| {
        format!("- In `steps`, list `{}` {} time(s), never twice alike.", step.id, step.times())
    }));
    rules
}

pub fn text_rules(job: &Job, decision: &Decision, name: &Name) -> Vec<String> {
    let artifact = &job.artifacts[name];
    let content = &decision.content[name];
    let mut rules = Vec::new();
    if let Some(language) = &content.language {
        rules.push(format!("Write it in {}.", language.english_name()));
    }
    rules.extend(of_artifact(artifact, &content.keywords));
    rules.extend(of_destinations(job, decision.senders_of(name).map(|effect| &effect.to), on_length));
    if !artifact.is_article() {
        for id in decision.steps_with_url_for(name, job) {
            rules.push(format!("To link to what step `{id}` publishes, write {{steps.{id}.url}}."));
        }
    }
    rules
}

fn of_artifact(artifact: &Artifact, planned_keywords: &[String]) -> Vec<String> {
    let limits = artifact.limits();
    let counts =
        [("words", limits.words), ("characters", artifact.characters()), ("links", limits.links.count())];
    let bounded = counts.into_iter().filter(|(_, bounds)| *bounds != Bounds::default());
    let mut rules: Vec<_> = bounded.map(|(what, bounds)| format!("It has {bounds} {what} in all.")).collect();

    let required = [&limits.keywords.required[..], planned_keywords].concat();
    let lists = [
        ("It must use these words", &required),
        ("It must never use these words", &limits.keywords.forbidden),
        ("It links only to these hosts", &limits.links.hosts.clone().unwrap_or_default()),
    ];
    rules.extend(
        lists
            .iter()
            .filter(|(_, items)| !items.is_empty())
            .map(|(rule, items)| format!("{rule}: {}.", json::to_value(items))),
    );
    if limits.links.from.is_some() {
        rules.push("It links only to addresses that are in the inputs.".to_owned());
    }

    let hazards = [
        (Allowance::Html, "HTML"),
        (Allowance::FrontMatter, "front matter"),
        (Allowance::Mentions, "@mentions"),
    ];
    let refused: Vec<_> =
        hazards.iter().filter(|(allowance, _)| !limits.allows(*allowance)).map(|(_, what)| *what).collect();
    if !refused.is_empty() {
        rules.push(format!("It has no {}.", refused.join(", no ")));
    }
    rules
}

fn of_destinations<'a>(
    job: &Job,
    places: impl Iterator<Item = &'a Name>,
    says: fn(&Limits) -> Vec<String>,
) -> Vec<String> {
    let places: IndexSet<_> = places.collect();
    let said = places.into_iter().map(|to| (to, says(&job.destinations[to].limits())));
    said.filter(|(_, rules)| !rules.is_empty())
        .map(|(to, rules)| format!("`{to}` takes {}.", rules.join(", and ")))
        .collect()
}

fn on_title_and_tags(limits: &Limits) -> Vec<String> {
    let title = match limits.title {
        Title::Apart { characters_max } if characters_max < TITLE_CHARS_MAX => {
            Some(format!("a title of at most {characters_max} characters"))
        }
        _ => None,
    };
    let tags = limits.tags.map(|tags| format!("at most {} tags, each of {}", tags.most, tags.shape));
    title.into_iter().chain(tags).collect()
}

fn on_length(limits: &Limits) -> Vec<String> {
    let lengths = limits.lengths.iter().filter(|length| length.most < LENGTH_TOLD_MAX).take(1);
    lengths.map(|length| format!("at most {} {}", length.most, length.unit)).collect()
}
