//! Turns changes in a job's troubles into notices: one for each cause, and one when all is well again.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use chrono::{DateTime, Utc};
use handoff_schemas::{
    Name,
    check::is_hidden,
    job::{Job, Notify, Topic},
    text::shorten,
};
use serde::{Deserialize, Serialize};

use crate::{
    Alert, JobFiles,
    tick_state::outbox::{Kind, Outbox},
};

/// With the hint and the link, a notice fits in the shortest chat message.
const MESSAGE_CHARS_MAX: usize = 700;
const HINT_CHARS_MAX: usize = 450;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notices {
    /// The present causes, and whether each has had its notice.
    known: BTreeMap<String, bool>,
    /// The headlines of the alarms that were sent since the last recovery.
    raised: BTreeSet<String>,
    #[serde(flatten)]
    pub outbox: Outbox,
}

/// Who is told about a job, and how they reach it.
pub struct Audience<'a> {
    pub job: &'a Name,
    pub notify: Option<&'a Notify>,
    pub review_url: Option<&'a str>,
    pub now: DateTime<Utc>,
}

impl<'a> Audience<'a> {
    /// `contact` is the version of the job that says whom to tell. With none, `handoff.toml` does.
    pub fn of(host: &'a dyn JobFiles, job: &'a Name, contact: Option<&'a Job>) -> Self {
        let shared = host.shared();
        let notify = contact.map_or(&shared.notify, |job| &job.notify).as_ref();
        Self { job, notify, review_url: shared.review_url.as_deref(), now: host.now() }
    }

    pub fn wants(&self, topic: Topic) -> bool {
        self.notify.is_some_and(|notify| notify.wants(topic))
    }
}

impl Notices {
    /// Takes in one trouble. Returns whether its cause is new.
    pub fn raise(&mut self, trouble: &Alert, audience: &Audience<'_>) -> bool {
        let known = self.known.get(&trouble.cause).copied();
        let is_wanted = audience.wants(trouble.topic);
        // A cause that outlasted a recovery as news, as missed slots do, can turn into an alarm again.
        let is_new_alarm = trouble.is_alarm && !self.raised.contains(&trouble.headline);
        if is_wanted && (known != Some(true) || is_new_alarm) {
            let kind = if trouble.is_alarm { Kind::Alarm } else { Kind::News };
            self.outbox.add(audience, kind, trouble.run, &trouble.headline, body(trouble, audience));
        }
        if is_wanted && trouble.is_alarm {
            self.raised.insert(trouble.headline.clone());
        }
        self.known.insert(trouble.cause.clone(), is_wanted || known == Some(true));
        known.is_none()
    }

    /// Takes in an alarm that was sent without the outbox, so that its end is told too.
    pub fn note_told(&mut self, headline: String) {
        self.raised.insert(headline);
    }

    /// Forgets the causes that have ended, so that each is told again if it comes back.
    /// While a run is put off, its doubt or an earlier code may only be out of sight between two tries.
    pub fn forget_ended(&mut self, troubles: &[Alert], is_put_off: bool) {
        let present: HashSet<_> = troubles.iter().map(|trouble| &trouble.cause).collect();
        let may_return =
            |cause: &str| is_put_off && (cause.starts_with("deferred ") || cause.starts_with("in_doubt "));
        self.known.retain(|cause, _| present.contains(cause) || may_return(cause));
    }

    /// Tells that all is well again. While a run is deferred, it is too early to say so.
    pub fn settle(&mut self, troubles: &[Alert], is_deferred: bool, audience: &Audience<'_>) {
        if !self.raised.is_empty() && !is_deferred && !troubles.iter().any(|trouble| trouble.is_alarm) {
            let ended = std::mem::take(&mut self.raised).into_iter().collect::<Vec<_>>().join("; ");
            let body = format!("`{}` has recovered. What had gone wrong: {ended}.", audience.job);
            self.outbox.add(audience, Kind::Recovery, None, "recovered", body);
        }
    }
}

pub fn body(trouble: &Alert, audience: &Audience<'_>) -> String {
    let subject =
        trouble.run.map_or_else(|| audience.job.to_string(), |run| format!("{}/{run}", audience.job));
    let mut label = trouble.topic.to_string();
    label.extend(
        trouble.code.map(|code| code.to_string()).filter(|code| *code != label).map(|c| format!(" ({c})")),
    );
    let mut parts = vec![format!("{subject}: {label}: {}", inert(&trouble.message, MESSAGE_CHARS_MAX))];
    if trouble.topic != Topic::Published {
        parts.push(format!("Next: {}", inert(&trouble.hint, HINT_CHARS_MAX)));
    }
    let page = audience.review_url.filter(|_| trouble.run.is_some());
    parts.extend(page.map(|url| format!("{}/runs/{subject}", url.trim_end_matches('/'))));
    parts.join("\n\n")
}

/// A message may quote a model or a service, and some chats cannot be told to ignore a mention.
fn inert(text: &str, chars_max: usize) -> String {
    let mut before = ' ';
    let disarm = |c: char| {
        let is_mention = c == '@' && !std::mem::replace(&mut before, c).is_alphanumeric();
        before = c;
        if is_mention { '＠' } else { c }
    };
    shorten(text, chars_max).chars().filter(|c| !is_hidden(*c)).map(disarm).collect()
}
