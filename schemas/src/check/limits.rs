//! Holds a decision and its texts against the limits of the destinations that they go to.
//!
//! The executor never cuts or mends a text, so whatever a service would refuse or run is found here.

use indexmap::IndexSet;

use super::{
    Faults, Inputs, TITLE_CHARS_MAX, bare_names, content::line_faults, hazards, links, markdown::Document,
};
use crate::{
    Name,
    decision::{Content, Decision, Effect},
    job::{Allowance, Job, Limits, Takes, TextLimits, Title, under_title},
    placeholder::param_text,
    text::{line_at, quote},
};

/// What the destinations would refuse of a decision's titles, tags and parameters.
pub(crate) fn effects(job: &Job, decision: &Decision, inputs: &Inputs) -> Faults {
    let mut found = IndexSet::new();
    for effect in &decision.steps {
        let destination = &job.destinations[&effect.to];
        let limits = destination.limits();
        if let Some((name, content)) =
            effect.send.as_ref().and_then(|name| decision.content.get_key_value(name))
        {
            let (title, allowed) =
                (content.title.as_deref().unwrap_or_default(), job.artifacts[name].limits());
            let mut faults = content_faults(content, &effect.to, &limits);
            faults.extend(bare_names::faults(title, &effect.to, &limits, &allowed.links, inputs));
            found.extend(faults.iter().map(|fault| format!("`content.{name}`: {fault}")));
        }
        let of_params = destination.settings().params_fault(&effect.params).into_iter();
        let faults = of_params.chain(written_params_faults(job, effect, &limits));
        found.extend(faults.map(|fault| format!("step `{}`: {fault}", effect.id)));
    }
    let mut faults = Faults::default();
    faults.extend(found);
    faults
}

fn content_faults(content: &Content, to: &Name, limits: &Limits) -> Vec<String> {
    let title = content.title.as_deref().unwrap_or_default();
    let mut faults = Vec::new();
    match limits.title {
        Title::Apart { characters_max } if title.chars().count() > characters_max => {
            faults.push(format!("`{to}` takes a title of at most {characters_max} characters"));
        }
        Title::Header if title.contains("=?") => {
            faults.push(format!("`{to}` would read `=?` in the title as the start of encoded text"));
        }
        Title::FirstLine if limits.lengths.iter().any(|length| (length.count)(title) >= length.most) => {
            faults.push(format!("the title leaves no room for a text on `{to}`"));
        }
        _ => {}
    }
    if let Some(tags) = limits.tags {
        faults.extend(
            (content.tags.len() > tags.most).then(|| format!("`{to}` takes at most {} tags", tags.most)),
        );
        let refused = content.tags.iter().filter(|tag| !(tags.accepts)(tag));
        faults.extend(
            refused
                .map(|tag| format!("the tag {} is refused by `{to}`: a tag is {}", quote(tag), tags.shape)),
        );
    }
    faults
}

/// A `title` or `body` that is published gets an artifact's checks, unless the operator wrote it.
fn written_params_faults(job: &Job, effect: &Effect, limits: &Limits) -> Vec<String> {
    let written = |name: &str| {
        let is_listed = job.step(&effect.id)?.params.get(name)?.listed().is_some();
        effect.params.get(name).filter(|_| limits.takes == Takes::TextOrParams && !is_listed).map(param_text)
    };
    let allowed = TextLimits::default();
    let mut faults = Vec::new();
    if let Some(title) = written("title") {
        faults.extend(line_faults("the title", &title, TITLE_CHARS_MAX, &allowed));
    }
    if let Some(body) = written("body") {
        let (document, inputs) = (Document::parse(&body), Inputs::new());
        let links = links::find(&document, false);
        let found = (hazards::find(&body, &document, &allowed, false).into_iter())
            .chain(links::faults(&links, &allowed.links, &inputs))
            .map(|(_, fault)| fault)
            .chain(body.trim().is_empty().then(|| "it is empty".to_owned()))
            .chain(Text { title: None, body: &body, allowed: &allowed }.faults(job, effect));
        faults.extend(found.map(|fault| format!("`body`: {fault}")));
    }
    faults
}

pub(super) struct Text<'a> {
    pub title: Option<&'a str>,
    pub body: &'a str,
    pub allowed: &'a TextLimits,
}

impl Text<'_> {
    pub fn faults(&self, job: &Job, effect: &Effect) -> Vec<String> {
        let (to, destination) = (&effect.to, job.destinations[&effect.to].settings());
        let limits = destination.limits();
        let sent = under_title(self.title.filter(|_| limits.title == Title::FirstLine), self.body);
        let too_long = limits.lengths.iter().filter_map(|length| {
            let (count, most, unit) = ((length.count)(&sent), length.most, length.unit);
            (count > most).then(|| format!("`{to}` takes at most {most} {unit}, and it has {count}"))
        });
        let mut placed = Vec::new();
        if limits.obeys_front_matter && hazards::opens_with_front_matter(self.body) {
            placed.push((0, format!("`{to}` would obey front matter, and not the plan")));
        }
        if let Some(runner) =
            limits.runs_templates.filter(|_| !self.allowed.allows(Allowance::TemplateMarkup))
        {
            placed.extend(
                self.template_markup().map(|offset| (offset, format!("{runner} would run `{{{{` or `{{%`"))),
            );
        }
        let on_line = |(offset, fault)| format!("line {}: {fault}", line_at(self.body, offset));
        let step = job.step(&effect.id).filter(|_| !self.allowed.allows(Allowance::Mentions));
        let order = step.and_then(|step| destination.order_in(step, &under_title(self.title, self.body)));
        too_long.chain(placed.into_iter().map(on_line)).chain(order).collect()
    }

    /// Forem renders Markdown first, which turns `\{\%` and `&#123;%` into a tag.
    fn template_markup(&self) -> Option<usize> {
        hazards::template_markup(self.body).or_else(|| {
            let blocks = Document::parse(self.body).blocks;
            blocks.iter().find_map(|block| hazards::template_markup(&block.text).map(|_| block.offset))
        })
    }

    /// A link's title or a block of code hides a mention or a link only from a reader of Markdown.
    pub fn faults_as_typed(&self, job: &Job, to: &Name, inputs: &Inputs) -> Vec<String> {
        let limits = job.destinations[to].limits();
        if !limits.is_plain_text {
            return Vec::new();
        }
        let mention = links::lines(self.body).filter(|_| !self.allowed.allows(Allowance::Mentions)).find_map(
            |(offset, line)| {
                Some((offset, format!("{} would notify someone", quote(hazards::mention(line)?))))
            },
        );
        let links = links::find_as_typed(self.body);
        let found = mention.into_iter().chain(links::faults(&links, &self.allowed.links, inputs));
        let on_line = |(offset, fault)| format!("line {}: on `{to}`, {fault}", line_at(self.body, offset));
        let domains = bare_names::faults(self.body, to, &limits, &self.allowed.links, inputs);
        found.take(Faults::LISTED_MAX).map(on_line).chain(domains).collect()
    }
}
