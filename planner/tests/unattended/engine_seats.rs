//! At most two embedded models are in memory at once, even where one is only a fallback.

use std::{fs::File, process::Stdio};

use handoff_test_support::{Ran, TestHome, wait_until};

use crate::{EFFECT, HOURLY, Ticks, at, home};

const WITH_FALLBACK: &str = "prompt = 'Go ahead?'
model = [{ provider = 'command', argv = ['./model'] }, { provider = 'embedded', path = 'absent' }]";

/// Stands for two other jobs whose models are running.
fn take_both_seats(home: &TestHome) -> Vec<File> {
    let take = |name: &str| {
        home.write(name, "");
        let seat = File::open(home.path(name)).expect("it was just written");
        seat.lock().expect("nobody else has it");
        seat
    };
    vec![take("runs/.engine-1"), take("runs/.engine-2")]
}

#[test]
fn a_fallback_that_is_not_needed_takes_no_seat() {
    let home = home(&[HOURLY, WITH_FALLBACK, EFFECT]);
    let _seats = take_both_seats(&home);
    home.plans("4 07:00").is("sealed");
}

#[test]
fn an_embedded_fallback_waits_for_a_seat() {
    let failing_home = || {
        let home = home(&[HOURLY, WITH_FALLBACK, EFFECT]);
        home.write("flaky", "");
        home
    };
    let home = failing_home();
    let mut seats = take_both_seats(&home);
    let mut tick = home.command("planner");
    tick.args(["tick", "--now", &at("4 07:00")]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut tick = tick.spawn().unwrap();
    wait_until("the first model has been asked", || home.path("calls").exists());

    // Another home does the same work three times over, with its seats free.
    for _ in 0..3 {
        failing_home().plans("4 07:00").is("failed model_failed").says("absent");
    }
    assert!(tick.try_wait().unwrap().is_none(), "the fallback did not wait");
    seats.pop();
    Ran::from(tick.wait_with_output().unwrap()).is("failed model_failed").says("absent");
}
