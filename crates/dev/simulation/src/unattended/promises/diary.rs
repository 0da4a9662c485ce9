//! What the story has done and the receivers have heard, for the checks to go by.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    rc::Rc,
    time::Duration,
};

use chrono::{DateTime, Utc};
use handoff_schemas::{Digest, Name, RunId, Slot, Status, json, plan::Plan, result::RunResult};

use super::records::{Folder, Records};
use crate::unattended::{
    machine::{Machine, Moment},
    process::{Process, Site},
};

/// A tick looks at a job this often, though none of its folders has changed.
const RECHECK: Duration = Duration::from_hours(1);

#[derive(Clone, Debug)]
pub struct Notice {
    pub title: String,
    pub body: String,
}

/// What a plan was sealed with.
#[derive(Clone, Copy, Debug)]
pub struct Sealing {
    pub at: Moment,
    pub expires_at: DateTime<Utc>,
    pub is_skip: bool,
    pub is_moved: bool,
    /// Its place in the diary's `effects`.
    pub effects: usize,
}

#[derive(Clone, Debug)]
pub struct PlannedEffect {
    pub name: String,
    pub has_text: bool,
}

#[derive(Default)]
pub struct Diary {
    /// By the hash of `plan.json`, since a restore can give one name to two plans.
    pub plans: BTreeMap<Digest, Sealing>,
    pub effects: Vec<Vec<PlannedEffect>>,
    /// When each request of a step with `once_per` left, if it was to land.
    pub limited_requests: Vec<(Slot, DateTime<Utc>)>,
    /// Each folder as it was last seen, for when it has been pruned.
    pub folders: BTreeMap<RunId, Folder>,
    /// Each slot's records, with the stamp of the file that they were read from.
    pub records: BTreeMap<Slot, (Option<i64>, Rc<Records>)>,
    /// When each slot's work was sealed, approved or answered.
    pub releases: BTreeMap<Slot, Vec<Moment>>,
    /// When a tick may first have seen a pause end, the clock go back or its notes restored.
    pub restarts: Vec<Moment>,
    is_restart_unseen: bool,
    /// When each attempt at planning had to have ended.
    pub planning_limits: Vec<DateTime<Utc>>,
    /// When the planner last found no agenda, and so took the job for a new one.
    pub agenda_begun: Option<DateTime<Utc>>,
    pub last_requests: BTreeMap<Slot, Moment>,
    /// When a result was written that says `published` or `skipped`.
    pub successes: Vec<(RunId, Moment)>,
    pub last_tick: Option<Moment>,
    pub last_edit: Option<DateTime<Utc>>,
    /// The latest time that the clock has shown.
    latest_time: DateTime<Utc>,
    /// The last change that no folder shows, until a tick has been through since.
    hidden_change: Option<Moment>,
    hidden_changes: u32,
    /// As the chat shows them.
    pub notices: Vec<Notice>,
    /// The first of those that may speak for a failure which no audit has met yet.
    pub standing_notices_from: usize,
    /// The failures that an audit has met, or that a restore has made moot.
    pub known_failures: BTreeSet<RunId>,
    pub is_heartbeat_down: bool,
    pub has_lost_notes: bool,
    pub has_restored: bool,
}

impl Machine {
    pub fn note_plan(&self, plan: &Plan, text: &str, has_text: impl Fn(&Name) -> bool) {
        let effects = plan.effects().map(|(effect, expected)| PlannedEffect {
            name: expected.step.clone(),
            has_text: effect.send.iter().all(&has_text),
        });
        self.diary.borrow_mut().effects.push(effects.collect());
        let sealing = Sealing {
            effects: self.diary.borrow().effects.len() - 1,
            at: self.moment(),
            expires_at: plan.expires_at,
            is_skip: plan.result.is_empty(),
            is_moved: self.settings().is_moved,
        };
        self.diary.borrow_mut().plans.insert(Digest::of(text), sealing);
        self.note_release(plan.run.slot);
    }

    pub fn effects_of(&self, run: &Folder) -> Vec<PlannedEffect> {
        self.diary.borrow().effects[run.sealing.effects].clone()
    }

    pub fn note_release(&self, slot: Slot) {
        self.diary.borrow_mut().releases.entry(slot).or_default().push(self.moment());
    }

    pub fn note_result(&self, file: &Path) {
        let Ok(result) = json::read::<RunResult>(&self.volume.bytes(file)) else { return };
        if matches!(result.status, Status::Published | Status::Skipped) {
            self.diary.borrow_mut().successes.push((result.run, self.moment()));
        }
    }

    pub fn note_restart(&self) {
        self.diary.borrow_mut().is_restart_unseen = true;
    }

    pub fn note_hidden_change(&self) {
        let mut diary = self.diary.borrow_mut();
        diary.hidden_change = Some(self.moment());
        diary.hidden_changes += 1;
    }

    pub fn hidden_changes(&self) -> u32 {
        self.diary.borrow().hidden_changes
    }

    /// `is_whole` says that the tick ran to its end.
    pub fn note_tick(&self, tick: &Process<'_>, is_whole: bool, hidden_changes_before: u32) {
        if tick.site == Site::OtherHost {
            return self.note_hidden_change();
        }
        let mut diary = self.diary.borrow_mut();
        diary.last_tick = Some(tick.began);
        if diary.is_restart_unseen {
            diary.restarts.push(tick.began);
            diary.is_restart_unseen = !is_whole || self.dice.is_stormy.get();
        }
        if is_whole && diary.hidden_changes == hidden_changes_before {
            diary.hidden_change = None;
        }
    }

    /// Whether there is a change that the ticks need not have seen yet.
    pub fn may_tick_lag(&self) -> bool {
        let now = self.moment();
        let is_recent = |change: Moment| now.real < change.real + RECHECK || now.wall < change.wall + RECHECK;
        self.diary.borrow().hidden_change.is_some_and(is_recent)
    }

    /// Returns the latest time that the clock has shown.
    pub fn note_time(&self) -> DateTime<Utc> {
        let mut diary = self.diary.borrow_mut();
        diary.latest_time = diary.latest_time.max(self.clock.now());
        diary.latest_time
    }

    /// A failure that no tick had met may be gone from what is restored.
    pub fn note_restore(&self) {
        let runs = self.runs();
        let mut diary = self.diary.borrow_mut();
        diary.known_failures.extend(runs);
        diary.has_restored = true;
    }

    /// The tick's notes are older than what it has told, so it cannot be held to that.
    pub fn note_lost_notes(&self) {
        self.note_restart();
        self.diary.borrow_mut().has_lost_notes = true;
    }
}
