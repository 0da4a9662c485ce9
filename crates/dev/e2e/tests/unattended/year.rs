//! A year of both ticks, with outages, edits to the schedule and a flaky model.
//!
//! What is owed is worked out here from the rules alone, on the slots of the minute-by-minute oracle.

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use fastrand::Rng;
use handoff_schedule::Zone;
use handoff_test_support::{
    crontab::firings,
    scheduled::{EFFECT, JOB, MODEL, scripted_home},
};

const POLICIES: [&str; 3] = ["latest", "all", "none"];
const ATTEMPTS: i64 = 3;
/// Fails as often, for each slot, as [`failures`] says.
const FLAKY: &str = r#"echo "$HANDOFF_SLOT" >>"calls-$HANDOFF_JOB"
    n=$(($(date -d "$HANDOFF_SLOT" +%s) / 60 % 23))
    [ "$n" -gt 3 ] || [ "$(grep -c "$HANDOFF_SLOT" "calls-$HANDOFF_JOB")" -gt "$n" ] && cat reply"#;

fn failures(slot: DateTime<Utc>) -> i64 {
    Some(slot.timestamp() / 60 % 23).filter(|count| *count <= ATTEMPTS).unwrap_or(0)
}

fn rfc3339(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// Each line has a slot in the hour that the zone skips or repeats.
fn simulate_year(zone_name: &str, lines: [&str; 3], seed: u64) {
    let (home, zone, random) =
        (scripted_home(&[]), zone_name.parse::<Zone>().expect("a zone"), &mut Rng::with_seed(seed));
    home.remove(JOB);
    home.script("model", FLAKY);
    home.script("effect", r#"echo "$HANDOFF_SLOT" >>"sent-$HANDOFF_JOB""#);
    let slots = |line, after, until| firings(line, |time| zone.wall_clock(time), after, until);
    let tick = |binary: &str, now| home.shell(&format!("{binary} tick --now {}", rfc3339(now)));

    let start: DateTime<Utc> = "2027-01-01T12:00:00Z".parse().expect("a time");
    let (mut now, mut line, mut owed) = (start, "", POLICIES.map(|_| Vec::new()));
    let (mut outages, mut edits) = (0, 0);
    while now < start + TimeDelta::days(365) {
        let (before, old_line) = (now, line);
        if line.is_empty() || random.u8(..12) == 0 {
            line = lines[random.usize(..lines.len())];
        }
        let is_outage = random.u8(..10) == 0;
        let skipped = TimeDelta::days(if is_outage { random.i64(2..12) } else { 0 });
        let coming = slots(line, now + skipped, now + skipped + TimeDelta::days(8));
        now = coming[0] + TimeDelta::seconds(random.i64(0..=300));
        if is_outage {
            // Well clear of any slot, so that a backlog's retries end before the next.
            now += TimeDelta::hours(8);
            outages += 1;
        }
        if line != old_line {
            edits += 1;
            for policy in POLICIES {
                let keys =
                    format!("schedule = \"{line}\"\ntimezone = \"{zone_name}\"\ncatch_up = \"{policy}\"");
                home.write(
                    &format!("jobs/{policy}.toml"),
                    [&keys, "review = \"none\"", MODEL, EFFECT].join("\n"),
                );
            }
        }

        let is_on_time = |slot: &DateTime<Utc>| now - *slot <= TimeDelta::minutes(5);
        let mut due = slots(line, before, now);
        due.retain(|slot| line == old_line || is_on_time(slot));
        owed[0].extend(due.last());
        owed[1].extend(&due);
        owed[2].extend(due.last().filter(|slot| is_on_time(slot)));

        tick("planner", now);
        let waits = due.iter().flat_map(|slot| [5, 15].into_iter().take(failures(*slot) as usize));
        for minutes in waits.flat_map(|minutes| vec![5; minutes / 5]) {
            now += TimeDelta::minutes(minutes);
            tick("planner", now);
        }
        tick("executor", now);
    }

    for (policy, owed) in POLICIES.iter().zip(owed) {
        let calls = owed.iter().flat_map(|slot: &DateTime<Utc>| {
            vec![rfc3339(*slot); (failures(*slot) + 1).min(ATTEMPTS) as usize]
        });
        let sent = owed.iter().filter(|slot| failures(**slot) < ATTEMPTS).map(|slot| rfc3339(*slot));
        assert_eq!(
            home.lines_of(&format!("calls-{policy}")),
            calls.collect::<Vec<_>>(),
            "{policy}, seed {seed}"
        );
        assert_eq!(
            home.lines_of(&format!("sent-{policy}")),
            sent.collect::<Vec<_>>(),
            "{policy}, seed {seed}"
        );
        println!("{zone_name}, {policy}: {} slots, {outages} outages, {edits} edits", owed.len());
    }
    assert!(outages >= 3 && edits >= 3, "seed {seed} gave an easy year");
}

#[test]
#[ignore = "starts some thousands of processes"]
fn a_year_in_madrid() {
    simulate_year("Europe/Madrid", ["30 2 * * 0,3", "0 2 1,15 * 7", "*/30 2 * * 0"], 1);
}

#[test]
#[ignore = "starts some thousands of processes"]
fn a_year_in_santiago() {
    simulate_year("America/Santiago", ["0 0 * * 0,4", "30 23 * * 2,6", "*/30 23 * * 6"], 2);
}

#[test]
#[ignore = "starts some thousands of processes"]
fn a_year_on_lord_howe() {
    simulate_year("Australia/Lord_Howe", ["15 2 * * 0,3", "45 1 * * 0", "*/30 1 * * 0"], 3);
}
