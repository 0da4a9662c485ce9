//! What must hold, judged by what reached the receiver and the disk.

use std::{fmt::Display, path::Path};

use handoff_protocol::{EffectRecord, RecoveryStrategy};
use handoff_schemas::{
    Code, Status, json,
    plan::artifact_file,
    result::{Line, RESULT_FILE, RunResult},
};
use handoff_store::SealedRun;
use handoff_sys::disk::Disk;

use super::{
    Case,
    machine::{HOME_RUNS, Machine, folder},
};

/// The gravest first. A seed that breaks several is reported under that one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    NoDuplicate,
    /// `published` means that the run's own bytes are at the receiver, for every step.
    NoUnreportedLoss,
    /// "Nothing has been sent" means that no request has landed, or will.
    NoUnreportedEffect,
    FoldersAreWhole,
    PublishedStays,
    /// Once faults stop, nothing stays deferred, a person is needed only where no program could know,
    /// and after that person has answered, a repair publishes.
    Finishes,
}

impl Machine {
    pub fn break_promise(&self, promise: Promise, detail: impl Display) {
        self.broken.borrow_mut().entry(promise).or_insert_with(|| {
            self.log(format_args!("BROKEN: {promise:?}"));
            detail.to_string()
        });
    }

    pub fn check_no_duplicate(&self) {
        for step in &self.steps {
            if let effects @ [_, _, ..] = &self.receiver().effects_of(&step.name)[..] {
                self.break_promise(Promise::NoDuplicate, format_args!("{}: {effects:?}", step.name));
            }
        }
    }

    pub fn check_folders_are_whole(&self) {
        for problem in self.folders().iter().filter_map(|folder| SealedRun::open(&self.volume, folder).err())
        {
            self.break_promise(Promise::FoldersAreWhole, problem);
        }
    }

    pub fn check_replacement(&self, from: &Path, to: &Path) {
        if to.ends_with(RESULT_FILE) && self.says_published(to) && !self.says_published(from) {
            self.break_promise(Promise::PublishedStays, to.display());
        }
    }

    /// Holds what `executor run` said against the receiver.
    pub fn check_line(&self, folder: &Path, line: &Line) {
        let result_is_published = self.says_published(&folder.join(RESULT_FILE));
        if line.status == Status::Published || result_is_published {
            self.check_effects_are_there(folder);
        }
        if result_is_published && line.error.as_ref().is_some_and(|error| error.code == Code::JobChanged) {
            self.count(Case::WorseResultWithheld);
        }
        let denies = line.error.as_ref().is_some_and(|error| error.message.contains("Nothing has been sent"));
        if denies && !self.receiver().is_untouched() {
            self.break_promise(Promise::NoUnreportedEffect, format_args!("{line:?}"));
        }
    }

    /// Holds a run that met no fault to the few reasons for which it may stop.
    pub fn check_calm_ending(&self, folder: &Path, line: &Line) {
        let is_excused = match line.error.as_ref().map(|error| error.code) {
            None => line.status == Status::Published,
            Some(Code::SendFailed | Code::Expired | Code::Replaced) => true,
            Some(Code::ViolatesPlan) => !self.receiver().is_untouched(),
            Some(Code::InDoubt) => {
                let state = self.ledger_state();
                state.first_doubt().is_some_and(|step| self.needs_a_person(folder, step, state.step(step)))
            }
            Some(_) => false,
        };
        if !is_excused {
            self.break_promise(Promise::Finishes, format_args!("{line:?}"));
        }
    }

    fn needs_a_person(&self, asked: &Path, step: &str, record: &EffectRecord) -> bool {
        let Some((doubt, intent)) = record.doubt().zip(record.intent.as_ref()) else { return false };
        let beside = asked.with_file_name(intent.by.run.to_string());
        let has_the_bytes = [beside, folder(HOME_RUNS, intent.by.run)]
            .iter()
            .any(|place| SealedRun::open(&self.volume, place).is_ok_and(|run| run.id() == intent.by));
        let now = self.clock.now();
        let is_past_settling = match self.class_of(step) {
            RecoveryStrategy::Blind => true,
            RecoveryStrategy::Searchable { .. } => false,
            RecoveryStrategy::Keyed { remembers: std::time::Duration::MAX, .. } => false,
            RecoveryStrategy::Keyed { remembers, lands } => {
                let is_too_old = now < doubt.last || now + 2 * lands >= doubt.first + remembers;
                self.tally.borrow_mut().add(Case::KeyTooOld, is_too_old.into());
                is_too_old
            }
        };
        is_past_settling || !has_the_bytes || record.has_rival_attempts()
    }

    fn check_effects_are_there(&self, folder: &Path) {
        let state = self.ledger_state();
        for step in &self.steps {
            let sealed = self.volume.read(&folder.join(artifact_file(&step.name)), usize::MAX);
            let sealed = sealed.unwrap_or_default();
            // An operator who answers "done" for rival attempts does not say which of them it was.
            let is_ours =
                |body: &&str| body.as_bytes() == sealed || state.step(&step.name).has_rival_attempts();
            if !self.receiver().effects_of(&step.name).iter().any(is_ours) {
                let detail = format_args!("{} of {}", step.name, folder.display());
                self.break_promise(Promise::NoUnreportedLoss, detail);
            }
        }
    }

    pub fn says_published(&self, file: &Path) -> bool {
        let bytes = self.volume.read(file, usize::MAX).unwrap_or_default();
        json::read::<RunResult>(&bytes).is_ok_and(|result| result.status == Status::Published)
    }
}
