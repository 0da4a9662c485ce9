//! Turns changes in a job's alerts into notifications: one for each cause, and one when all is well again.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use chrono::{DateTime, Utc};
use handoff_schemas::{
    Name,
    check::is_hidden,
    job::{Job, Notify, Topic},
    text::{self, shorten, with_home},
};
use serde::{Deserialize, Serialize};

use crate::{
    Alert, AlertCause, JobWorld, Teaser,
    tick_state::outbox::{NotificationKind, Outbox},
};

/// With the hint and the link, a notification fits in the shortest chat message.
const MESSAGE_CHARS_MAX: usize = 700;
const HINT_CHARS_MAX: usize = 450;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notifications {
    /// The present causes, and whether each has had its notification.
    known: BTreeMap<String, bool>,
    /// The headlines of the alarms that were sent since the last recovery.
    raised: BTreeSet<String>,
    #[serde(flatten)]
    pub outbox: Outbox,
}

/// Who is notified about a job, and how they reach it.
pub struct Audience<'a> {
    pub job: &'a Name,
    pub notify: Option<&'a Notify>,
    pub review_url: Option<&'a str>,
    pub home: PathBuf,
    pub now: DateTime<Utc>,
}

impl<'a> Audience<'a> {
    /// `contact` is the version of the job that says whom to notify. With none, `handoff.toml` does.
    pub fn of(world: &'a dyn JobWorld, job: &'a Name, contact: Option<&'a Job>) -> Self {
        let shared = world.shared();
        let notify = contact.map_or(&shared.notify, |job| &job.notify).as_ref();
        Self {
            job,
            notify,
            review_url: shared.review_url.as_deref(),
            home: world.path(Path::new("")),
            now: world.now(),
        }
    }

    pub fn wants(&self, topic: Topic) -> bool {
        self.notify.is_some_and(|notify| notify.wants(topic))
    }
}

impl Notifications {
    /// Queues a notification for an alert, unless it has had one. Returns whether its cause is new.
    pub fn raise(&mut self, alert: &Alert, audience: &Audience<'_>) -> bool {
        let cause = alert.cause.to_string();
        let known = self.known.get(&cause).copied();
        let is_wanted = audience.wants(alert.topic);
        // A cause that outlasted a recovery as news, as missed slots do, can turn into an alarm again.
        let is_new_alarm = alert.is_alarm && !self.raised.contains(&alert.headline);
        if is_wanted && (known != Some(true) || is_new_alarm) {
            let kind = if alert.is_alarm { NotificationKind::Alarm } else { NotificationKind::News };
            self.outbox.add(audience, kind, alert.run, &alert.headline, notification_body(alert, audience));
        }
        if is_wanted && alert.is_alarm {
            self.raised.insert(alert.headline.clone());
        }
        self.known.insert(cause, is_wanted || known == Some(true));
        known.is_none()
    }

    /// Takes in an alarm that was sent without the outbox, so that a recovery follows it too.
    pub fn note_sent(&mut self, headline: String) {
        self.raised.insert(headline);
    }

    /// Forgets the causes that have ended, so that each gets a new notification if it comes back.
    /// While a run is deferred, its doubt or an earlier error may only be absent between two tries.
    pub fn forget_ended(&mut self, alerts: &[Alert], is_deferred: bool) {
        let present: HashSet<_> = alerts.iter().map(|alert| alert.cause.to_string()).collect();
        let may_return = |cause: &str| is_deferred && AlertCause::may_return_on_retry(cause);
        self.known.retain(|cause, _| present.contains(cause) || may_return(cause));
    }

    /// Queues a recovery, if every alarm has ended. While a run is deferred, it is too early to say so.
    pub fn queue_recovery(&mut self, alerts: &[Alert], is_deferred: bool, audience: &Audience<'_>) {
        if !self.raised.is_empty() && !is_deferred && !alerts.iter().any(|alert| alert.is_alarm) {
            let ended = std::mem::take(&mut self.raised).into_iter().collect::<Vec<_>>().join("; ");
            let body = format!("`{}` has recovered. What had gone wrong: {ended}.", audience.job);
            self.outbox.add(audience, NotificationKind::Recovery, None, "recovered", body);
        }
    }
}

pub fn notification_body(alert: &Alert, audience: &Audience<'_>) -> String {
    let subject = alert.run.map_or_else(|| audience.job.to_string(), |run| format!("{}/{run}", audience.job));
    let mut label = alert.topic.to_string();
    label.extend(
        alert.code.map(|code| code.to_string()).filter(|code| *code != label).map(|c| format!(" ({c})")),
    );
    let page = audience.review_url.filter(|_| alert.run.is_some());
    let page = page.map(|url| format!("{}/runs/{subject}", url.trim_end_matches('/')));
    let next = with_home(&without_mentions(&alert.hint, HINT_CHARS_MAX), &audience.home);
    let next = (alert.topic != Topic::Published).then(|| format!("Next: {next}"));
    let parts = match alert.teaser.as_ref().zip(alert.run) {
        // An editor reads this on a phone, and needs no more than its first screen.
        Some((Teaser { title, opening, zone, expires_at }, run)) => {
            let prefix = title.as_ref().map(|title| format!("{}: ", text::quote(title))).unwrap_or_default();
            let message = alert
                .message
                .strip_prefix(&prefix)
                .unwrap_or(&alert.message)
                .replace(&text::time(*expires_at), &zone.describe(*expires_at));
            let quoted: Vec<_> = opening
                .lines()
                .map(|line| format!("> {}", without_mentions(line, MESSAGE_CHARS_MAX)))
                .collect();
            vec![
                title.as_ref().map(|title| format!("\"{}\"", without_mentions(title, MESSAGE_CHARS_MAX))),
                (!quoted.is_empty()).then(|| quoted.join("\n")),
                page,
                Some(format!("It is for {}.", zone.describe(run.slot.time()))),
                Some(format!("{subject}: {label}: {}", without_mentions(&message, MESSAGE_CHARS_MAX / 2))),
                next,
            ]
        }
        None => vec![
            Some(format!("{subject}: {label}: {}", without_mentions(&alert.message, MESSAGE_CHARS_MAX))),
            next,
            page,
        ],
    };
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

/// A message may quote a model or a service, and some chats cannot be told to ignore a mention.
fn without_mentions(text: &str, chars_max: usize) -> String {
    let mut before = ' ';
    let disarm = |c: char| {
        let is_mention = c == '@' && !before.is_alphanumeric();
        before = c;
        if is_mention { '＠' } else { c }
    };
    shorten(text, chars_max).chars().filter(|c| !is_hidden(*c)).map(disarm).collect()
}
