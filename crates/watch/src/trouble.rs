//! What is wrong with a job, or wants a person. It touches no disk and no clock.

use chrono::{DateTime, TimeDelta, Utc};
use handoff_execution::index::Index;
use handoff_schemas::{
    Code, Name, Problem, RunId, Status,
    job::{Job, Topic},
    text,
};
use handoff_ticks::{Agenda, Failure};
use serde::Serialize;

use crate::standing::Standing;

/// How long a slot or a run may be held up before that counts as trouble.
pub const PATIENCE: TimeDelta = TimeDelta::minutes(15);
/// Further misses within this time are the same cause.
const MISSES_LAST: TimeDelta = TimeDelta::days(1);
/// No change of zone or correction of a clock is this large.
const CLOCK_ERROR_MIN: TimeDelta = TimeDelta::hours(26);

#[derive(Clone, Debug, Serialize)]
pub struct Trouble {
    /// The same for as long as the trouble is, so that it is told once.
    pub cause: String,
    pub topic: Topic,
    /// Whether the job is not working. Only such a trouble has a recovery.
    pub is_alarm: bool,
    /// Completes "JOB: …".
    pub headline: String,
    pub run: Option<RunId>,
    pub code: Option<Code>,
    pub message: String,
    pub hint: String,
}

impl Trouble {
    fn new(topic: Topic, cause: impl Into<String>, headline: &str, message: String, hint: &str) -> Self {
        let is_alarm = !matches!(topic, Topic::Waiting | Topic::Missed | Topic::Published);
        let (cause, headline, hint) = (cause.into(), headline.into(), hint.into());
        Self { cause, topic, is_alarm, headline, run: None, code: None, message, hint }
    }

    pub(crate) fn of(topic: Topic, cause: impl Into<String>, headline: &str, problem: &Problem) -> Self {
        Self {
            code: Some(problem.code),
            ..Self::new(topic, cause, headline, problem.message.clone(), &problem.hint)
        }
    }

    pub(crate) fn of_planning(job: &Name, failure: &Failure) -> Self {
        let cause = format!("planning {}", failure.problem.code);
        Self::of(Topic::Failed, cause, "planning failed", &failure.told(job))
    }

    /// A run that failed or was refused. A reviewer's no, or a repair, is nobody's failure.
    pub(crate) fn of_stop(standing: &Standing) -> Option<Self> {
        let problem =
            standing.problem.as_ref().filter(|p| !matches!(p.code, Code::Rejected | Code::Replaced))?;
        let (topic, headline) = match standing.status {
            Status::Refused => (Topic::Refused, "a run was refused"),
            Status::Failed | Status::Error => (Topic::Failed, "a run failed"),
            _ => return None,
        };
        Some(Self {
            run: Some(standing.run),
            ..Self::of(topic, format!("run {}", problem.code), headline, problem)
        })
    }

    pub(crate) fn of_publishing(run: RunId, url: Option<&str>) -> Self {
        let message = url.unwrap_or("its destination gave no address").to_owned();
        Self {
            run: Some(run),
            ..Self::new(Topic::Published, format!("published {run}"), "published", message, "")
        }
    }
}

/// All that is known of one job.
pub struct View<'a> {
    pub name: &'a Name,
    pub job: Result<&'a Job, &'a Problem>,
    pub agenda: &'a Agenda,
    pub index: &'a Index,
    pub standings: Vec<&'a Standing>,
    pub is_paused: bool,
    /// When the schedule was first seen. A planner that has never seen it owes the slots after this.
    pub scheduled_since: DateTime<Utc>,
    /// When the last pause ended.
    pub resumed_at: DateTime<Utc>,
    pub now: DateTime<Utc>,
}

impl View<'_> {
    pub fn troubles(&self) -> Vec<Trouble> {
        let unusable = self.job.err().or(self.agenda.unusable.as_ref());
        let of_file =
            unusable.map(|problem| Trouble::of(Topic::Failed, "job", "its file cannot be used", problem));
        let of_runs = self.standings.iter().filter_map(|standing| self.of_run(standing));
        let of_planner =
            [self.planning(), self.overdue().filter(|_| unusable.is_none()), self.missed(), self.clock()];
        of_file.into_iter().chain(of_runs).chain(of_planner.into_iter().flatten()).collect()
    }

    /// The next time at which a trouble would begin or end with nothing else having changed.
    pub fn next_change(&self) -> Option<DateTime<Utc>> {
        let of_runs = self.standings.iter().flat_map(|standing| match standing.status {
            Status::Waiting => vec![standing.warn_at, standing.expires_at],
            Status::Deferred => vec![standing.since + PATIENCE],
            _ => Vec::new(),
        });
        let overdue = self.awaited().map(|(_, limit)| limit);
        let missed = self.agenda.missed.map(|missed| missed.noticed_at + MISSES_LAST);
        of_runs.chain(overdue).chain(missed).filter(|time| *time > self.now).min()
    }

    fn of_run(&self, standing: &Standing) -> Option<Trouble> {
        let (run, is_late) = (standing.run, self.now >= standing.since + PATIENCE);
        let about = |topic, cause: String, headline| {
            let mut trouble = Trouble::of(topic, cause, headline, standing.problem.as_ref()?);
            trouble
                .message
                .insert_str(0, &standing.title.iter().map(|t| text::quote(t) + ": ").collect::<String>());
            Some(trouble)
        };
        let trouble = match (standing.status, standing.code()) {
            (Status::InDoubt, _) => about(Topic::InDoubt, format!("in_doubt {run}"), "a step is in doubt"),
            (Status::Waiting, _) if self.now >= standing.warn_at => {
                about(Topic::Waiting, format!("expiring {run}"), "a run is still waiting, and expires soon")
            }
            (Status::Waiting, _) => {
                about(Topic::Waiting, format!("waiting {run}"), "a run is waiting for review")
            }
            (Status::Deferred | Status::Sealed, _) if self.is_paused => None,
            (Status::Deferred, Some(Code::Paused)) => None,
            // A missing secret will not mend itself.
            (Status::Deferred, Some(code)) if is_late || code == Code::Auth => {
                about(Topic::Deferred, format!("deferred {code}"), "a run cannot be sent")
            }
            (Status::Sealed, _) if is_late && self.standings.iter().all(|s| s.status != Status::Deferred) => {
                let message = format!("it has been ready since {}", text::time(standing.since));
                let hint = format!("check the executor's timer, or run `executor run {}/{run}`", self.name);
                Some(Trouble::new(
                    Topic::Overdue,
                    "executor",
                    "no executor has taken up a run",
                    message,
                    &hint,
                ))
            }
            // A later success says nothing of a ledger that has lost this slot.
            (_, Some(Code::LedgerBehind | Code::LedgerDamaged)) => Trouble::of_stop(standing),
            _ => Trouble::of_stop(standing).filter(|_| !self.index.has_success_after(run)),
        };
        trouble.map(|trouble| Trouble { run: Some(run), ..trouble })
    }

    fn planning(&self) -> Option<Trouble> {
        let failure = self.agenda.failure.as_ref().filter(|failure| !failure.is_over)?;
        let is_made_good = self.newest_slot().is_some_and(|newest| newest >= failure.slot);
        (!is_made_good).then(|| Trouble::of_planning(self.name, failure))
    }

    /// When the planner was next due, and the time from which it is overdue.
    fn awaited(&self) -> Option<(DateTime<Utc>, DateTime<Utc>)> {
        let job = self.job.ok().filter(|_| !self.is_paused)?;
        let by_agenda = if self.agenda.knows(job) {
            self.agenda.next_work(job)?
        } else {
            job.schedule.as_ref()?.next_after(self.scheduled_since)?
        };
        // Runs may also be planned by hand, or by a crontab line of the operator's own.
        let due = match self.newest_slot().filter(|newest| *newest >= by_agenda) {
            Some(newest) => job.schedule.as_ref()?.next_after(newest)?,
            None => by_agenda,
        };
        Some((due, due.max(self.resumed_at) + PATIENCE))
    }

    fn overdue(&self) -> Option<Trouble> {
        let (due, _) = self.awaited().filter(|(_, limit)| self.now >= *limit)?;
        let message = format!("the planner was due at {}, and has not been heard from", text::time(due));
        let hint = "check the timer or the crontab line that runs `planner tick`";
        Some(Trouble::new(Topic::Overdue, "overdue", "a slot is overdue", message, hint))
    }

    fn missed(&self) -> Option<Trouble> {
        let missed = self.agenda.missed.filter(|missed| self.now < missed.noticed_at + MISSES_LAST)?;
        let hint = format!(
            "to plan one all the same: planner plan {} --slot {}",
            self.name,
            text::time(missed.last)
        );
        Some(Trouble::new(
            Topic::Missed,
            "missed",
            "slots were missed",
            format!("the planner {missed}"),
            &hint,
        ))
    }

    /// The job would otherwise wait in silence for a time that a wrong clock once showed.
    fn clock(&self) -> Option<Trouble> {
        let through = Some(self.agenda.through()).filter(|through| *through > self.now + CLOCK_ERROR_MIN)?;
        let message =
            format!("nothing will be planned until after {}, which a tick has seen", text::time(through));
        let hint = format!("mend the clock. If it was wrong then, remove runs/{}/.agenda.json", self.name);
        let trouble = Trouble::new(Topic::Overdue, "clock", "the clock has gone back", message, &hint);
        Some(Trouble { is_alarm: false, ..trouble })
    }

    fn newest_slot(&self) -> Option<DateTime<Utc>> {
        self.index.entries().last().map(|entry| entry.id.slot.time())
    }
}
