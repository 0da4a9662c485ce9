//! Lints what a job needs when nobody is watching: its schedule, its memory and its alerts.

use handoff_schedule::{Schedule, Zone};
use indexmap::IndexMap;

use super::{LintError, LintResult, require, settings::address};
use crate::{
    Name,
    job::{Destination, Job, JobFile, Notify, Setting, Shared},
    text,
};

const HISTORY_MAX: u32 = 100;
const ATTEMPTS_MAX: u32 = 100;

pub(in crate::job) fn timing(file: &JobFile) -> Result<(Zone, Option<Schedule>), LintError> {
    let zone = file.timezone.as_deref().map(|name| name.parse().map_err(|_| unknown_zone(name)));
    let zone: Zone = zone.transpose()?.unwrap_or_default();
    let expression = file.schedule.as_deref().map(str::parse).transpose().map_err(|cause: String| {
        LintError::new("schedule", cause, r#"write it as in a crontab: "0 8 * * MON" is 08:00 on Mondays"#)
    })?;
    Ok((zone.clone(), expression.map(|expression| Schedule { expression, zone })))
}

fn unknown_zone(name: &str) -> LintError {
    let typed = text::shorten(name, 80).to_lowercase().replace(' ', "_");
    let distance = |known: &String| {
        let known = known.to_lowercase();
        let city = known.rsplit('/').next().unwrap_or_default();
        strsim::damerau_levenshtein(&typed, &known).min(strsim::damerau_levenshtein(&typed, city))
    };
    let nearest = Zone::names().into_iter().filter(|known| known.contains('/')).min_by_key(distance);
    let hint = match nearest.filter(|known| distance(known) <= (typed.len() / 4).min(3)) {
        Some(known) => format!("did you mean `{known}`?"),
        None => "use a name such as Europe/Madrid; `timedatectl list-timezones` lists them".into(),
    };
    LintError::new("timezone", format!("{} is not a time zone", text::quote(name)), hint)
}

pub(super) fn shared(shared: &Shared) -> LintResult {
    if let Some(url) = &shared.review_url {
        address("review_url", url)?;
    }
    notify(shared.notify.as_ref(), &shared.destinations)
}

pub(super) fn job(job: &Job) -> LintResult {
    let too_many = |limit| format!("expected a number up to {limit}");
    require(job.history <= HISTORY_MAX, "history", too_many(HISTORY_MAX), "try 5")?;
    require(job.attempts <= ATTEMPTS_MAX, "attempts", too_many(ATTEMPTS_MAX), "try 3")?;
    require(job.repairs <= ATTEMPTS_MAX, "repairs", too_many(ATTEMPTS_MAX), "try 2")?;
    require(
        job.repairs == 0 || job.prompt.is_some(),
        "repairs",
        "with no `prompt`, a new try would be the same run",
        "remove it",
    )?;
    require(job.attempts > 0, "attempts", "no slot would ever be planned", "try 3")?;
    if let Some(Setting::Plain(url)) = &job.heartbeat {
        address("heartbeat", url)?;
    }
    notify(job.notify.as_ref(), &job.destinations)
}

fn notify(notify: Option<&Notify>, destinations: &IndexMap<Name, Destination>) -> LintResult {
    let Some(Notify { to, .. }) = notify else { return Ok(()) };
    let Some(destination) = destinations.get(to) else {
        let hint = text::suggest(to, destinations.keys().map(|name| &**name));
        return Err(LintError::new("notify.to", format!("there is no destination `{to}`"), hint));
    };
    if let Err(cause) = destination.takes_notices() {
        return Err(LintError::new(
            "notify.to",
            format!("`{to}` cannot carry alerts: {cause}"),
            "name another",
        ));
    }
    require(
        destination.placeholders().is_empty(),
        "notify.to",
        format!("`{to}` has placeholders, and an alert has nothing to fill them with"),
        "give alerts a destination of their own",
    )
}
