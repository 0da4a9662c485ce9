//! Who hears of what a tick found: cron's mail, the heartbeat and the job's `notify`.

use std::mem;

use handoff_scheduler::ScheduleState;
use handoff_schemas::{Problem, RunId, Status, job::Topic, result::Line};
use handoff_status::{
    Alert, JobState, Observation, RunState,
    health::{PATIENCE, Survey},
    tick_state::{Note, notices::Audience},
};

use super::JobTick;
use crate::{
    heartbeat::{Beat, Shown, ping},
    post::Post,
};

impl<'a> JobTick<'a> {
    /// Passes on a failure that left no run. A slot that was given up is told even if the next one worked.
    pub(super) fn hear_planner(&mut self) -> Result<(), Problem> {
        let schedule_state = ScheduleState::load(self.host.disk(), &self.host.runs(), self.name)?;
        let Some(failure) = schedule_state.failure else { return Ok(()) };
        let is_final = failure.retry_at.is_none();
        let heard = Some((failure.slot, failure.attempt, is_final));
        if mem::replace(&mut self.watch.heard, heard) != heard {
            let beat = if failure.is_over { Beat::Log } else { Beat::Failure };
            self.ping(beat, &Line::stopped(None, failure.told(self.name)));
            if is_final {
                self.raise(&Alert::of_planning(self.name, &failure));
            }
        }
        Ok(())
    }

    pub(super) fn end_emergency(&mut self, note: Note) -> Result<(), Problem> {
        if self.audience().wants(Topic::Failed) {
            self.watch.notices.note_told(note.headline);
        }
        if self.contact.is_none_or(|job| job.heartbeat.is_none()) {
            return Ok(());
        }
        // Its ping may have found no room for a note.
        Shown::Unsure.note(self.host, self.name)
    }

    /// Prints and pings the line of a run that this tick has changed.
    pub(super) fn report(&mut self, seen: &Observation, line: &Line) {
        self.reporter.line(line);
        match Beat::of(seen.state) {
            Beat::Success => self.successes.push(line.clone()),
            Beat::Log => self.ping(Beat::Log, line),
            Beat::Failure => {
                self.reporter.note_wrong();
                self.ping(Beat::Failure, line);
            }
        }
    }

    /// Raised at once, since a later run of this same round may succeed and make the job healthy.
    pub(super) fn tell_of_ending(&mut self, run: RunId, seen: &Observation) {
        if seen.state == RunState::Published {
            self.raise(&Alert::of_publishing(run, seen.line.url.as_deref()));
        } else if let Some(problem) = seen.line.error.as_ref().filter(|_| seen.state.is_failure()) {
            self.raise(&Alert::of_stop(run, problem));
        }
    }

    /// Returns the troubles that have been told.
    pub(super) fn emit_alerts(&mut self, troubles: &[Alert], survey: &Survey) -> Vec<Alert> {
        let now = self.host.now();
        let is_unknown = |trouble: &Alert| trouble.state == JobState::Unknown;
        let since = self.watch.unknown_since.unwrap_or(now);
        self.watch.unknown_since = troubles.iter().any(is_unknown).then_some(since);
        // A database that restarts is out of sight for a moment, and that wakes nobody.
        let is_passing = self.watch.unknown_since.is_some() && now < since + PATIENCE;
        let told: Vec<_> =
            troubles.iter().filter(|trouble| !(is_passing && is_unknown(trouble))).cloned().collect();

        for trouble in &told {
            if self.raise(trouble) {
                self.print(trouble);
            }
        }
        // With something out of sight, a trouble that is not seen may not have ended.
        if self.watch.unknown_since.is_none() {
            if self.file.usable().is_some() {
                self.watch.notices.forget_ended(&told, is_put_off(survey));
            }
            let audience = self.audience();
            self.watch.notices.settle(&told, is_put_off(survey), &audience);
        }
        told
    }

    /// Prints a new trouble, unless it has had its line, from this tick or from the planner's.
    fn print(&self, trouble: &Alert) {
        let Alert { cause, topic, headline, message, hint, .. } = trouble;
        if cause == "job" && self.file.usable().is_none() {
            self.reporter.line(&trouble.line());
        } else if matches!(topic, Topic::Overdue | Topic::Deferred) || cause.starts_with("input ") {
            self.reporter.remark(&format!("{}: {headline}: {message}\n\nhint: {hint}", self.name));
        } else {
            return;
        }
        self.reporter.note_wrong();
    }

    fn raise(&mut self, trouble: &Alert) -> bool {
        let audience = self.audience();
        self.watch.notices.raise(trouble, &audience)
    }

    pub(super) fn deliver(&mut self) -> Result<(), Problem> {
        let audience = self.audience();
        let outbox = &mut self.watch.notices.outbox;
        outbox.summarise(&audience);
        if outbox.waiting.is_empty() {
            (outbox.retry_at, outbox.undelivered) = (None, None);
            return Ok(());
        }
        let Some(post) = Post::of(self.host, &audience, self.contact) else {
            // The operator has taken `notify` out. While the job cannot be read, that cannot be told.
            if self.contact.is_some() {
                outbox.waiting.clear();
                outbox.undelivered = None;
            }
            outbox.retry_at = None;
            return Ok(());
        };
        if outbox.retry_at.is_some_and(|time| audience.now < time) {
            return Ok(());
        }
        let was_failing = outbox.undelivered.is_some();
        // After a crash, the same notices then go with the same keys.
        self.save_unfinished()?;
        post.deliver(&mut self.watch.notices.outbox);
        if let (Some(problem), false) = (&self.watch.notices.outbox.undelivered, was_failing) {
            self.reporter.remark(&format!("error[{}]: {problem}\n\nhint: {}", problem.code, problem.hint));
            self.reporter.note_wrong();
        }
        Ok(())
    }

    /// Leaves the heartbeat saying what `status` says.
    pub(super) fn ping_health(&mut self, troubles: &[Alert], survey: &Survey) {
        let unheard = self.watch.notices.outbox.trouble();
        let worst =
            troubles.iter().chain(&unheard).filter(|trouble| trouble.is_alarm).max_by_key(|one| one.state);
        let is_well = worst.is_none() && self.watch.unknown_since.is_none();
        let successes = mem::take(&mut self.successes);
        for line in &successes {
            self.ping(if is_well { Beat::Success } else { Beat::Log }, line);
        }
        if self.contact.is_none_or(|job| job.heartbeat.is_none()) {
            return;
        }
        // A ping that was not heard, or whose sender was killed, is sent again here.
        let shown = Shown::read(self.host, self.name);
        match worst {
            // A success that another host pinged may have come since our last failure did.
            Some(trouble) if shown != Shown::Down || !successes.is_empty() => {
                self.ping(Beat::Failure, &trouble.line())
            }
            None if is_well && shown != Shown::Up && !is_put_off(survey) => {
                self.ping(
                    Beat::Success,
                    &Line { run: None, status: Status::Finished, url: None, error: None },
                );
            }
            Some(_) | None => {}
        }
    }

    fn ping(&self, beat: Beat, line: &Line) {
        if let Some(job) = self.contact {
            ping(self.host, job, beat, line, &|text| self.reporter.remark(text));
        }
    }

    fn audience(&self) -> Audience<'a> {
        Audience::of(self.host, self.name, self.contact)
    }
}

/// Whether it is too early to call the absence of an alarm a recovery.
fn is_put_off(survey: &Survey) -> bool {
    survey.pause.is_some()
        || survey
            .has(|state| matches!(state, RunState::Deferred(_) | RunState::Settling(_) | RunState::Sending))
}
