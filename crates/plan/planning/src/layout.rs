//! The sections of a text, and the Markdown that they make.

pub(crate) struct Layout<'a> {
    pub sections: Vec<Section<'a>>,
}

pub(crate) struct Section<'a> {
    /// Its field in a model's reply. A script that stands in for a model relies on these.
    pub key: String,
    pub heading: Option<&'a str>,
    pub is_lead: bool,
    /// The next heading is deeper, so this one needs no text of its own.
    pub opens_subsections: bool,
}

impl<'a> Layout<'a> {
    pub fn new(outline: &'a [String], has_lead: bool) -> Self {
        let plain =
            |key: &str| Section { key: key.into(), heading: None, is_lead: false, opens_subsections: false };
        let lead = has_lead.then(|| Section { is_lead: true, ..plain("lead") });
        let headed = outline.iter().enumerate().map(|(index, heading)| Section {
            heading: Some(heading),
            opens_subsections: outline.get(index + 1).is_some_and(|next| depth(next) > depth(heading)),
            ..plain(&format!("section_{}", index + 1))
        });
        Self {
            sections: lead
                .into_iter()
                .chain(headed)
                .chain(outline.is_empty().then(|| plain("text")))
                .collect(),
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.sections.iter().map(|section| section.key.as_str())
    }

    /// Each text under its heading, for as many sections as there are texts.
    pub fn join(&self, texts: &[impl AsRef<str>]) -> String {
        let parts = self.sections.iter().zip(texts).flat_map(|(section, text)| {
            let text = text.as_ref().trim_matches(['\r', '\n']).trim_end();
            section.heading.into_iter().chain(Some(text).filter(|text| !text.is_empty()))
        });
        parts.collect::<Vec<_>>().join("\n\n") + "\n"
    }

    /// The section at `index`, and those below its heading.
    pub fn with_subsections(&self, index: usize) -> impl Iterator<Item = usize> {
        let depth_at = |index: usize| self.sections[index].heading.map(depth);
        let is_below = move |later: &usize| depth_at(index).is_some() && depth_at(*later) > depth_at(index);
        std::iter::once(index).chain((index + 1..self.sections.len()).take_while(is_below))
    }
}

impl Section<'_> {
    /// For a reply's schema. `what` is a noun such as `text`.
    pub fn describe(&self, what: &str) -> String {
        match self.heading {
            Some(heading) => format!("The {what} under the heading {heading:?}, without the heading."),
            None if self.is_lead => format!("The {what} of the opening paragraph, which is not a list."),
            None if what == "text" => "The whole text.".into(),
            None => format!("The {what} of the text."),
        }
    }
}

fn depth(heading: &str) -> usize {
    heading.find(' ').unwrap_or_default()
}
