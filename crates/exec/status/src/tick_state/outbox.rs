//! The notifications that wait to be sent. None is ever dropped: a flood is summarised, with its failures first.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use handoff_schemas::{Name, Problem, RunId, job::Topic};
use serde::{Deserialize, Serialize};

use crate::{Alert, AlertCause, tick_state::notifications::Audience};

/// More waiting notifications than this are a flood.
const FLOOD_MIN: usize = 20;
/// How many alarms of a flood are still sent whole.
const ALARMS_KEPT_MAX: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outbox {
    #[serde(rename = "outbox")]
    pub waiting: Vec<Notification>,
    pub retry_at: Option<DateTime<Utc>>,
    /// Why the last notification did not get through.
    pub undelivered: Option<Problem>,
    /// Ticks in a row that left a notification unsent.
    pub tries: u32,
    /// How many there have ever been, so that no two share a key.
    count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notification {
    pub number: u64,
    pub at: DateTime<Utc>,
    pub run: Option<RunId>,
    pub title: String,
    pub body: String,
    #[serde(default)]
    pub kind: NotificationKind,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotificationKind {
    #[default]
    Alarm,
    News,
    Recovery,
    Summary(Vec<SummaryLine>),
}

/// The notifications of a flood that have one title.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SummaryLine {
    title: String,
    is_alarm: bool,
    count: usize,
    first: Option<RunId>,
    last: Option<RunId>,
}

impl Outbox {
    pub fn add(
        &mut self,
        audience: &Audience<'_>,
        kind: NotificationKind,
        run: Option<RunId>,
        headline: &str,
        body: String,
    ) {
        let title = format!("{}: {headline}", audience.job);
        let number = self.next_number();
        self.waiting.push(Notification { number, at: audience.now, run, title, body, kind });
    }

    /// A notification whose text changes needs a new one, or a keyed receiver would take it for a repeat.
    pub fn next_number(&mut self) -> u64 {
        self.count += 1;
        self.count
    }

    pub fn undelivered_alert(&self) -> Option<Alert> {
        self.undelivered.as_ref().map(|problem| {
            Alert::of(Topic::Failed, AlertCause::UndeliveredNotification, "nobody is being told", problem)
        })
    }

    /// Leaves a flood as its first alarms, one summary of the rest, and the recovery if that still holds.
    pub fn summarise(&mut self, audience: &Audience<'_>) {
        if self.waiting.len() <= FLOOD_MIN {
            return;
        }
        let mut rest = std::mem::take(&mut self.waiting);
        let last_change = rest.iter().rposition(|notification| {
            matches!(notification.kind, NotificationKind::Alarm | NotificationKind::Recovery)
        });
        let recovery = last_change
            .filter(|place| rest[*place].kind == NotificationKind::Recovery)
            .map(|place| rest.remove(place));

        let mut titles = HashSet::new();
        let is_first_of_its_kind = |notification: &mut Notification| {
            notification.kind == NotificationKind::Alarm && titles.insert(notification.title.clone())
        };
        self.waiting = rest.extract_if(.., is_first_of_its_kind).take(ALARMS_KEPT_MAX).collect();
        let room = ALARMS_KEPT_MAX - self.waiting.len();
        self.waiting.extend(
            rest.extract_if(.., |notification| notification.kind == NotificationKind::Alarm).take(room),
        );
        self.waiting.sort_by_key(|notification| notification.number);

        let groups = grouped(rest);
        let count: usize = groups.iter().map(|group| group.count).sum();
        let body = summary(audience.job, &groups);
        self.add(audience, NotificationKind::Summary(groups), None, &format!("{count} more notices"), body);
        self.waiting.extend(recovery);
    }
}

fn grouped(notifications: Vec<Notification>) -> Vec<SummaryLine> {
    let parts = notifications.into_iter().flat_map(|Notification { run, title, kind, .. }| match kind {
        NotificationKind::Summary(groups) => groups,
        NotificationKind::Alarm | NotificationKind::News | NotificationKind::Recovery => {
            vec![SummaryLine {
                title,
                is_alarm: kind == NotificationKind::Alarm,
                count: 1,
                first: run,
                last: run,
            }]
        }
    });
    let mut groups: Vec<SummaryLine> = Vec::new();
    for part in parts {
        match groups.iter_mut().find(|group| group.title == part.title) {
            Some(group) => {
                group.count += part.count;
                group.first = group.first.into_iter().chain(part.first).min();
                group.last = group.last.max(part.last);
            }
            None => groups.push(part),
        }
    }
    groups.sort_by_key(|group| !group.is_alarm);
    groups
}

fn summary(job: &Name, groups: &[SummaryLine]) -> String {
    let line = |SummaryLine { title, count, first, last, .. }: &SummaryLine| {
        let headline = title.strip_prefix(&format!("{job}: ")).unwrap_or(title);
        match first.zip(*last) {
            Some((first, last)) if first != last => {
                format!("- {headline}: {count}, from {first} to {last}\n")
            }
            Some((only, _)) => format!("- {headline}: {count}, {only}\n"),
            None => format!("- {headline}: {count}\n"),
        }
    };
    let lines: String = groups.iter().map(line).collect();
    format!("`{job}` had too many notices to send each:\n\n{lines}\nNext: executor list {job} --problems")
}
