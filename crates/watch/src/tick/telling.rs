//! Who hears of what a tick found: cron's mail, the heartbeat and the job's `notify`.

use std::mem;

use handoff_schemas::{Code, Problem, Status, job::Topic, result::Line};

use super::Round;
use crate::{
    heartbeat::{Beat, ping},
    notices::Audience,
    post::Post,
    standing::Standing,
    trouble::Trouble,
    watch::Watch,
};

impl<'a> Round<'a> {
    /// Passes on a failure that left no run. A slot that was given up is told even if the next one worked.
    pub(super) fn hear_planner(&mut self) {
        let Some(failure) = self.agenda.failure.clone() else { return };
        let is_final = failure.retry_at.is_none();
        let heard = Some((failure.slot, failure.attempt, is_final));
        if mem::replace(&mut self.watch.heard, heard) != heard {
            let beat = if is_final && !failure.is_over { Beat::Failure } else { Beat::Log };
            self.ping(beat, &Line::stopped(None, failure.told(self.name)));
            if is_final {
                self.raise(&Trouble::of_planning(self.name, &failure));
            }
        }
    }

    pub(super) fn report(&mut self, standing: &Standing, line: &Line) {
        self.news.line(line);
        let is_overtaken = standing.code() == Some(Code::Stale) && {
            if !self.index.has_success_after(standing.run) {
                let _ = self.index.refresh(self.home, self.name);
            }
            self.index.has_success_after(standing.run)
        };
        self.ping(if is_overtaken { Beat::Log } else { Beat::of(line) }, line);
        let stop = Trouble::of_stop(standing).filter(|_| !is_overtaken);
        if stop.is_some() || line.status == Status::InDoubt {
            self.news.note_wrong();
        }
        let published = (line.status == Status::Published)
            .then(|| Trouble::of_publishing(standing.run, line.url.as_deref()));
        // Raised now, since a later run of this same round may succeed and hide it.
        if let Some(trouble) = stop.or(published) {
            self.raise(&trouble);
        }
    }

    pub(super) fn tell_changes(&mut self) {
        let troubles = self.view().troubles();
        for trouble in &troubles {
            let is_new = self.raise(trouble);
            match (trouble.topic, self.job) {
                _ if !is_new => {}
                (Topic::Failed, Err(problem)) if trouble.cause == "job" => {
                    self.news.failure(problem.clone());
                    self.ping(Beat::Failure, &Line::stopped(None, problem.clone()));
                }
                // The others have had their line, from this tick or from the planner's.
                (Topic::Overdue | Topic::Deferred, _) => {
                    let Trouble { headline, message, hint, .. } = trouble;
                    self.news.remark(&format!("{}: {headline}: {message}\n\nhint: {hint}", self.name));
                    if trouble.is_alarm {
                        self.news.note_wrong();
                    }
                }
                _ => {}
            }
        }
        let is_deferred = self.watch.runs.values().any(|tracked| tracked.standing.status == Status::Deferred);
        let audience = self.audience();
        self.watch.notices.settle(&troubles, is_deferred, &audience);
    }

    fn raise(&mut self, trouble: &Trouble) -> bool {
        let audience = self.audience();
        self.watch.notices.raise(trouble, &audience)
    }

    pub(super) fn deliver(&mut self) -> Result<(), Problem> {
        let (home, name, job) = (self.home, self.name, self.contact);
        let notices = &self.watch.notices;
        if notices.outbox.is_empty() || notices.retry_at.is_some_and(|time| home.now() < time) {
            return Ok(());
        }
        let Some(to) = self.audience().notify.map(|notify| &notify.to) else {
            self.watch.notices.outbox.clear();
            return Ok(());
        };
        // Saved as a round that did not finish, so that after a crash the same notices go with the same keys.
        Watch { look_at: Some(home.now()), ..self.watch.clone() }.save(home, name)?;
        let destination = &job.map_or(&home.shared().destinations, |job| &job.destinations)[to];
        let was_failing = notices.undelivered.is_some();
        Post { home, name, job, to, destination }.deliver(&mut self.watch.notices);
        if let (Some(problem), false) = (&self.watch.notices.undelivered, was_failing) {
            self.news.remark(&format!("error[{}]: {problem}\n\nhint: {}", problem.code, problem.hint));
            self.news.note_wrong();
        }
        Ok(())
    }

    fn ping(&self, beat: Beat, line: &Line) {
        if let Some(job) = self.contact {
            ping(self.home, job, beat, line, &|text| self.news.remark(text));
        }
    }

    fn audience(&self) -> Audience<'a> {
        let shared = self.home.shared();
        let notify = self.contact.map_or(&shared.notify, |job| &job.notify).as_ref();
        Audience { job: self.name, notify, review_url: shared.review_url.as_deref(), now: self.home.now() }
    }
}
