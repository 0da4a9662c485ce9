use chrono::{DateTime, TimeDelta, Utc};
use fastrand::Rng;
use handoff_schedule::{CronExpression, Schedule};
use handoff_test_support::{MessageTable, assert_snapshot, crontab::firings};

fn schedule(line: &str, zone: &str) -> Schedule {
    Schedule { expression: line.parse().expect(line), zone: zone.parse().expect(zone) }
}

fn time(text: &str) -> DateTime<Utc> {
    format!("{text}:00Z").parse().expect(text)
}

#[track_caller]
fn assert_slots(line: &str, zone: &str, after: &str, expected: &[&str]) {
    let slots: Vec<_> = schedule(line, zone).slots_after(time(after)).take(expected.len()).collect();
    assert_eq!(slots, expected.iter().map(|slot| time(slot)).collect::<Vec<_>>(), "{line}");
}

#[test]
fn a_fixed_time_happens_once_when_the_clocks_change() {
    let madrid = "Europe/Madrid";
    assert_slots("30 2 * * *", madrid, "2027-03-27T12:00", &["2027-03-28T01:00", "2027-03-29T00:30"]);
    assert_slots("30 2 * * *", madrid, "2027-10-30T12:00", &["2027-10-31T00:30", "2027-11-01T01:30"]);
    assert_slots("0,30 2,3 * * *", madrid, "2027-03-27T12:00", &["2027-03-28T01:00", "2027-03-28T01:30"]);
    assert_slots("@daily", "America/Santiago", "2027-09-04T12:00", &["2027-09-05T04:00", "2027-09-06T03:00"]);
    assert_slots(
        "15 2 * * *",
        "Australia/Lord_Howe",
        "2027-10-02T00:00",
        &["2027-10-02T15:30", "2027-10-03T15:15"],
    );
}

#[test]
fn a_wildcard_follows_the_clock() {
    let madrid = "Europe/Madrid";
    assert_slots("*/30 2 * * *", madrid, "2027-03-27T12:00", &["2027-03-29T00:00"]);
    assert_slots(
        "@hourly",
        madrid,
        "2027-10-30T23:30",
        &["2027-10-31T00:00", "2027-10-31T01:00", "2027-10-31T02:00"],
    );
}

#[test]
fn days_mean_what_they_mean_to_debians_cron() {
    for sunday in ["0 0 * * 0", "0 0 * * 7", "0 0 * * Sun", "@weekly", " 0\t0  * * 7-7 "] {
        assert_slots(sunday, "UTC", "2027-01-01T00:00", &["2027-01-03T00:00", "2027-01-10T00:00"]);
    }
    assert_slots("0 0 * jan mon-FRI", "UTC", "2027-01-01T00:00", &["2027-01-04T00:00"]);
    assert_slots("0 0 13 * 5", "UTC", "2027-01-07T00:00", &["2027-01-08T00:00", "2027-01-13T00:00"]);
    assert_slots("0 0 */2 * 5", "UTC", "2027-01-01T00:00", &["2027-01-15T00:00", "2027-01-29T00:00"]);
    assert_slots("0 0 30 2 1", "UTC", "2027-01-01T00:00", &["2027-02-01T00:00"]);
    assert_slots("0 0 29 2 *", "UTC", "2027-01-01T00:00", &["2028-02-29T00:00"]);
}

#[test]
fn a_bad_expression_is_refused_with_its_cause() {
    let mut messages = MessageTable::default();
    for line in [
        "0 0 8 * * MON",
        "",
        "@reboot",
        "60 * * * *",
        "0 0 0 * *",
        "0 0 ? * 1",
        "0 0 * * 8",
        "0 0 * * FRI-SUN",
        "*/0 * * * *",
        "5/10 * * * *",
        "1,,2 * * * *",
        "0 0 30 2 *",
        "0 0 31 4,6 *",
    ] {
        messages.add_text(line, &line.parse::<CronExpression>().unwrap_err());
    }
    assert_snapshot!(messages);
}

fn field(random: &mut Rng, low: u32, high: u32, likely: &[u32]) -> String {
    let value = |random: &mut Rng| {
        if random.bool() { likely[random.usize(..likely.len())] } else { random.u32(low..=high) }
    };
    let (a, b, step) = (value(random), value(random), random.u32(1..=high / 2));
    match random.u8(..8) {
        0 | 1 => "*".into(),
        2 => format!("*/{step}"),
        3 => format!("{a},{b}"),
        4 => format!("{}-{}", a.min(b), a.max(b)),
        5 => format!("{}-{}/{step},{a}", a.min(b), a.max(b)),
        _ => a.to_string(),
    }
}

#[test]
fn every_slot_is_one_at_which_a_minute_by_minute_cron_fires() {
    let changes = [
        ("Europe/Madrid", ["2027-03-28T01:00", "2027-10-31T01:00"]),
        ("America/Santiago", ["2027-04-04T03:00", "2027-09-05T04:00"]),
        ("Australia/Lord_Howe", ["2027-04-03T15:00", "2027-10-02T15:30"]),
        ("Asia/Kathmandu", ["2027-12-31T18:15", "2028-02-29T00:00"]),
    ];
    let mut slots_seen = 0;
    for seed in 0..600 {
        let random = &mut Rng::with_seed(seed);
        let (zone, around) = changes[random.usize(..changes.len())];
        let mostly_any = |random: &mut Rng, low, high, likely| {
            if random.u8(..3) == 0 { field(random, low, high, likely) } else { "*".into() }
        };
        let line = [
            field(random, 0, 59, &[0, 15, 30, 45]),
            field(random, 0, 23, &[0, 1, 2, 3, 23]),
            mostly_any(random, 1, 28, &[1, 3, 4, 5, 28]),
            mostly_any(random, 1, 12, &[3, 4, 9, 10]),
            mostly_any(random, 0, 7, &[0, 6, 7]),
        ]
        .join(" ");
        let hours = if random.bool() { 2 } else { 30 };
        let after = time(around[random.usize(..2)]) + TimeDelta::seconds(random.i64(-hours * 3600..3600));
        let (until, schedule) = (after + TimeDelta::hours(36), schedule(&line, zone));

        let expected = firings(&line, |time| schedule.zone.wall_clock(time), after, until);
        let slots: Vec<_> = schedule.slots_after(after).take_while(|slot| *slot <= until).collect();
        assert_eq!(slots, expected, "seed {seed}: {line} in {zone} after {after}");
        assert_eq!(schedule.last_in(after, until), expected.last().copied(), "seed {seed}");
        slots_seen += slots.len();
    }
    assert!(slots_seen > 10_000);
}
