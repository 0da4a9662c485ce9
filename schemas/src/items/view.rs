//! The inputs as the text for one item sees them: its own item, its own pages, and the inputs that all items share.

use std::{borrow::Cow, collections::HashMap, ops::Range};

use serde_json::Value;

use super::InputItems;
use crate::{Name, check::Inputs, job::Each, plan::StoredPlan, sources::Passages};

/// Where a `read` input has the address of each of its paragraphs.
const PAGE_ADDRESS: &str = "/link";

/// Each input is cut once, however many texts there are.
pub struct ItemViews<'a> {
    inputs: &'a Inputs,
    /// The value that each text is for.
    values: HashMap<&'a Name, &'a Value>,
    artifacts: HashMap<&'a str, CutInputs<'a>>,
}

struct CutInputs<'a> {
    each: &'a Each,
    items: InputItems<'a>,
    pages: HashMap<&'a Name, InputItems<'a>>,
}

pub struct ItemView {
    pub inputs: Inputs,
    /// For each input that is not shown whole, the bytes of it that are.
    parts: Vec<(Name, Vec<Range<usize>>)>,
}

impl<'a> ItemViews<'a> {
    pub fn new(plan: &'a StoredPlan, inputs: &'a Inputs) -> Self {
        let values = plan.decision.steps.iter().filter_map(|effect| {
            let name = effect.send.as_ref()?;
            Some((name, effect.params.get(&plan.text_rules(name).each.as_ref()?.param)?))
        });
        let text_of = |name: Option<&Name>| name.and_then(|name| inputs.get(name)).map_or("", String::as_str);
        let artifacts = plan.texts.iter().filter_map(|(name, rules)| {
            let each = rules.each.as_ref()?;
            let items = InputItems::of(text_of(each.from.as_ref()), each.field.as_deref());
            let pages =
                each.pages.keys().map(|name| (name, InputItems::of(text_of(Some(name)), Some(PAGE_ADDRESS))));
            Some((&**name, CutInputs { each, items, pages: pages.collect() }))
        });
        Self { inputs, values: values.collect(), artifacts: artifacts.collect() }
    }

    /// `None` for a text that is no item's, and so sees everything.
    pub fn of(&self, text: &Name) -> Option<ItemView> {
        let CutInputs { each, items, pages } = self.artifacts.get(text.artifact())?;
        let own = self.values.get(text).map_or(&[][..], |value| items.with_value(value));
        let mut view = ItemView { inputs: Inputs::new(), parts: Vec::new() };
        for (name, whole) in self.inputs {
            let (shown, ranges) = if !each.shows(name) {
                view.parts.push((name.clone(), Vec::new()));
                continue;
            } else if each.from.as_ref() == Some(name) {
                items.only(own)
            } else if let Some(paragraphs) = pages.get(name) {
                let addresses =
                    own.iter().filter_map(|place| items.value_at(*place, each.pages[name].as_deref()));
                let mut places: Vec<_> =
                    addresses.flat_map(|address| paragraphs.with_value(&address)).copied().collect();
                places.sort_unstable();
                places.dedup();
                paragraphs.only(&places)
            } else {
                view.inputs.insert(name.clone(), whole.clone());
                continue;
            };
            view.inputs.insert(name.clone(), shown);
            view.parts.push((name.clone(), ranges));
        }
        Some(view)
    }

    /// The inputs that any text is checked against.
    pub fn inputs_of(&self, text: &Name) -> Cow<'a, Inputs> {
        self.of(text).map_or(Cow::Borrowed(self.inputs), |view| Cow::Owned(view.inputs))
    }
}

impl ItemView {
    /// Its share of the run's passages. They keep their ids, and their places in the sealed inputs.
    pub fn passages<'p>(&self, all: &Passages<'p>) -> Passages<'p> {
        all.within(&self.parts)
    }
}
