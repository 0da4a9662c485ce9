//! Turns changes in a job's troubles into notices: one for each cause, and one when all is well again.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use handoff_schemas::{
    Name, Problem, RunId,
    check::is_hidden,
    job::{Notify, Topic},
    text::shorten,
};
use serde::{Deserialize, Serialize};

use crate::trouble::Trouble;

/// Beyond this, the oldest unsent notice is dropped.
const OUTBOX_MAX: usize = 100;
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
    pub outbox: Vec<Notice>,
    pub retry_at: Option<DateTime<Utc>>,
    /// Why the last notice did not get through.
    pub undelivered: Option<Problem>,
    /// How many there have ever been, so that no two share a key.
    count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub number: u64,
    pub at: DateTime<Utc>,
    pub run: Option<RunId>,
    pub title: String,
    pub body: String,
}

/// Who is told about a job, and how they reach it.
pub struct Audience<'a> {
    pub job: &'a Name,
    pub notify: Option<&'a Notify>,
    pub review_url: Option<&'a str>,
    pub now: DateTime<Utc>,
}

impl Notices {
    /// Takes in one trouble. Returns whether its cause is new.
    pub fn raise(&mut self, trouble: &Trouble, audience: &Audience<'_>) -> bool {
        let known = self.known.get(&trouble.cause).copied();
        let is_wanted = audience.notify.is_some_and(|notify| notify.wants(trouble.topic));
        if is_wanted && known != Some(true) {
            self.queue(audience, trouble.run, &trouble.headline, body(trouble, audience));
            self.raised.extend(trouble.is_alarm.then(|| trouble.headline.clone()));
        }
        self.known.insert(trouble.cause.clone(), is_wanted || known == Some(true));
        known.is_none()
    }

    /// Forgets the causes that have ended. While a run is deferred, it is too early to call that a recovery.
    pub fn settle(&mut self, troubles: &[Trouble], is_deferred: bool, audience: &Audience<'_>) {
        self.known.retain(|cause, _| troubles.iter().any(|trouble| trouble.cause == *cause));
        if !self.raised.is_empty() && !is_deferred && !troubles.iter().any(|trouble| trouble.is_alarm) {
            let ended = std::mem::take(&mut self.raised).into_iter().collect::<Vec<_>>().join("; ");
            let body = format!("`{}` has recovered. What had gone wrong: {ended}.", audience.job);
            self.queue(audience, None, "recovered", body);
        }
    }

    fn queue(&mut self, audience: &Audience<'_>, run: Option<RunId>, headline: &str, body: String) {
        self.count += 1;
        let title = format!("{}: {headline}", audience.job);
        self.outbox.push(Notice { number: self.count, at: audience.now, run, title, body });
        self.outbox.drain(..self.outbox.len().saturating_sub(OUTBOX_MAX));
    }
}

fn body(trouble: &Trouble, audience: &Audience<'_>) -> String {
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
