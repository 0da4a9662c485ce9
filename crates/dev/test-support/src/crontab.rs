//! An oracle for schedules: a cron daemon that wakes each minute and looks at the wall clock.

use chrono::{DateTime, Datelike, NaiveDateTime, TimeDelta, Timelike, Utc};

const MINUTE: TimeDelta = TimeDelta::minutes(1);

/// The minutes in `(after, until]` at which a line of five numeric fields fires.
pub fn firings(
    line: &str,
    wall_clock: impl Fn(DateTime<Utc>) -> NaiveDateTime,
    after: DateTime<Utc>,
    until: DateTime<Utc>,
) -> Vec<DateTime<Utc>> {
    let fields: Vec<_> = line.split(' ').collect();
    let [minutes, hours, days, months, weekdays] =
        [(0, 0, 59), (1, 0, 23), (2, 1, 31), (3, 1, 12), (4, 0, 7)]
            .map(|(i, low, high)| bits(fields[i], low, high));
    let is_star = |index: usize| fields[index].starts_with('*');
    let matches = |wall: NaiveDateTime| {
        let has = |bits: u64, value: u32| bits >> value & 1 == 1;
        has(minutes, wall.minute()) && has(hours, wall.hour()) && has(months, wall.month()) && {
            let day = has(days, wall.day());
            let weekday = has(weekdays | weekdays >> 7, wall.weekday().num_days_from_sunday());
            if is_star(2) || is_star(4) { day && weekday } else { day || weekday }
        }
    };

    // It starts early, so that it knows whether `after` is in the second pass of a repeated hour.
    let mut now = after - TimeDelta::seconds(after.timestamp() % 60) - TimeDelta::hours(3);
    let (mut furthest, mut fired) = (wall_clock(now), Vec::new());
    while now + MINUTE <= until {
        now += MINUTE;
        let (wall, mut is_fixed_time) = (wall_clock(now), false);
        while furthest < wall {
            furthest += MINUTE;
            is_fixed_time |= matches(furthest);
        }
        if now > after && if is_star(0) || is_star(1) { matches(wall) } else { is_fixed_time } {
            fired.push(now);
        }
    }
    fired
}

fn bits(field: &str, low: u32, high: u32) -> u64 {
    let number = |text: &str| text.parse::<u32>().expect("the oracle reads only numbers");
    let item = |item: &str| {
        let (span, step) = item.split_once('/').unwrap_or((item, "1"));
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        let (first, last) = if span == "*" { (low, high) } else { (number(first), number(last)) };
        (first..=last).step_by(number(step) as usize).fold(0, |bits, value| bits | 1 << value)
    };
    field.split(',').map(item).fold(0, |all, bits: u64| all | bits)
}
