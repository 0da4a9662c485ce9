//! What a job remembers of one earlier run: what became of it, and so of its `unseen` items.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use handoff_protocol::RunState;
use handoff_schemas::{
    Name, Problem, RunId,
    items::split_mark,
    plan::{Items, Plan},
};
use serde::{Deserialize, Serialize};

use crate::{ItemSteps, Recollection};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub run: RunId,
    pub fate: Disposition,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub titles: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The ids of the items that each `unseen` input showed.
    #[serde(default, skip_serializing_if = "Items::is_empty")]
    pub items: Items,
    /// For the inputs whose items count step by step.
    #[serde(default, skip_serializing_if = "ItemSteps::is_empty")]
    pub item_steps: ItemSteps,
    /// Whether a tick may still send more of it. Only a run with `item_steps` says so.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_open: bool,
    /// Those for which the executor refused the run, since another slot had acted on them.
    #[serde(default, skip_serializing_if = "Items::is_empty")]
    pub already_sent: Items,
    /// When its result was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<DateTime<Utc>>,
    /// When a doubt of its slot was last found not to have happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cleared_at: Option<DateTime<Utc>>,
    /// The failure that a pruned run ended in, so that pruning does not make its job look well.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
    /// Only for a job with `history`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recollection: Option<Recollection>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub at: DateTime<Utc>,
    pub problem: Problem,
}

impl Summary {
    pub fn new(plan: &Plan, fate: Disposition) -> Self {
        let titles = plan.decision.content.values().filter_map(|content| content.title.clone());
        let is_skip = fate == Disposition::Skipped;
        Self {
            run: plan.run,
            fate,
            titles: titles.collect(),
            reason: if is_skip { String::new() } else { plan.decision.reason.clone() },
            items: if is_skip { Items::new() } else { plan.items() },
            item_steps: ItemSteps::new(),
            is_open: false,
            already_sent: Items::new(),
            ended_at: None,
            cleared_at: None,
            stop: None,
            recollection: None,
        }
    }

    pub fn is_rejected(&self) -> bool {
        self.recollection.as_ref().is_some_and(|recollection| recollection.rejection.is_some())
    }

    /// The items that no other slot may be shown, or marks of steps that none may take, each with the name of its input.
    pub fn reserved_items(&self) -> impl Iterator<Item = (&Name, &String)> {
        let own = match self.fate {
            Disposition::Published | Disposition::PartlyPublished | Disposition::Holding => Some(&self.items),
            Disposition::Skipped | Disposition::Dropped => None,
        };
        let own = own
            .into_iter()
            .flatten()
            .filter(|(input, _)| self.is_open || !self.item_steps.contains_key(*input));
        let all = own.chain(&self.already_sent);
        all.flat_map(|(input, ids)| ids.iter().map(move |id| (input, id)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Disposition {
    Published,
    /// Some steps are out. Offering its items again would send those twice.
    PartlyPublished,
    /// It may still be published.
    Holding,
    Skipped,
    /// It failed, was refused or expired, with nothing out.
    Dropped,
}

impl Disposition {
    /// `has_done_step` is true of a slot with any step out, whichever of its runs sent it.
    pub fn of(state: RunState, has_done_step: bool) -> Self {
        let unless_out = |fate| if has_done_step { Self::PartlyPublished } else { fate };
        match state {
            RunState::Published => Self::Published,
            RunState::Skipped => Self::Skipped,
            RunState::Failed(_)
            | RunState::Overtaken
            | RunState::Outdated
            | RunState::Expired
            | RunState::AlreadySent
            | RunState::Rejected
            | RunState::Replaced => unless_out(Self::Dropped),
            RunState::Ready
            | RunState::Sending
            | RunState::Waiting
            | RunState::Paused
            | RunState::Deferred(_)
            | RunState::Settling(_)
            | RunState::InDoubt
            | RunState::Blocked(_)
            | RunState::LedgerFault(_)
            | RunState::Unfinished
            | RunState::Unknown(_) => unless_out(Self::Holding),
        }
    }
}

/// An item that was refused as `already_sent` because of a doubt is free again once that doubt is cleared.
pub(crate) fn without_cleared_doubts(mut summaries: Vec<Summary>) -> Vec<Summary> {
    let mut cleared = BTreeMap::new();
    for summary in summaries.iter().filter(|summary| summary.cleared_at.is_some()) {
        for id in summary.items.values().flatten() {
            let at = cleared.entry(id.clone()).or_insert(summary.cleared_at);
            *at = summary.cleared_at.max(*at);
        }
    }
    for summary in &mut summaries {
        let refused_at = summary.ended_at;
        for ids in summary.already_sent.values_mut() {
            ids.retain(|id| cleared.get(split_mark(id).0).is_none_or(|at| *at < refused_at));
        }
    }
    summaries
}
