//! Crashes the executor before and after each write, sync, rename and send.

use handoff_test_support::RUN;

use crate::{
    audit::{self, Violation},
    fixture::CrashFixture,
    points::{crash_at, passed_by},
    setting,
    steps::Step,
};

const EXECUTOR_RUN: [&str; 3] = ["executor", "run", RUN];

/// From a fresh start each time: crashes a run at each of `earlier` in turn, crashes `argv` at one of its
/// points, and finishes. Returns the points, all of which were tried.
fn crash_everywhere(
    fixture: &CrashFixture,
    earlier: &[&str],
    argv: &[&str],
) -> Result<Vec<String>, Violation> {
    let prepare = || {
        fixture.rewind();
        earlier.iter().for_each(|point| crash_at(fixture, &EXECUTOR_RUN, point));
    };
    prepare();
    let points = passed_by(fixture, argv);
    for point in &points {
        prepare();
        crash_at(fixture, argv, point);
        audit::check(fixture)?;
        audit::finish(fixture)?;
    }
    Ok(points)
}

pub fn crash_a_first_run_everywhere(fixture: &CrashFixture) -> Result<Vec<String>, Violation> {
    crash_everywhere(fixture, &[], &EXECUTOR_RUN)
}

/// The ledger is the same at both. Only the receiver can tell them apart.
fn around_the_send(step: Step) -> [String; 2] {
    ["before", "after"].map(|side| format!("{side} send {} #1", step.id()))
}

/// `HANDOFF_TEST_ALL_PAIRS=true` makes the first crash fall at every point, not just around the send.
fn crash_the_resuming_run_everywhere(step: Step) -> Result<(), Violation> {
    let fixture = CrashFixture::new(&[step]);
    let firsts = if setting("HANDOFF_TEST_ALL_PAIRS", false) {
        passed_by(&fixture, &EXECUTOR_RUN)
    } else {
        around_the_send(step).into()
    };
    firsts.iter().try_for_each(|first| crash_everywhere(&fixture, &[first], &EXECUTOR_RUN).map(drop))
}

#[test]
fn a_crash_at_any_point_of_six_steps_leaves_one_effect_each() {
    let points = crash_a_first_run_everywhere(&CrashFixture::new(&Step::ALL)).unwrap();
    for send in Step::ALL.into_iter().flat_map(around_the_send) {
        assert!(points.contains(&send), "`{send}` is not among {points:#?}");
    }
}

#[test]
fn a_directory_in_doubt_survives_a_second_crash() {
    assert_eq!(crash_the_resuming_run_everywhere(Step::Directory), Ok(()));
}

#[test]
fn a_blind_webhook_in_doubt_survives_a_second_crash() {
    assert_eq!(crash_the_resuming_run_everywhere(Step::BlindWebhook), Ok(()));
}

#[test]
fn a_keyed_webhook_in_doubt_survives_a_second_crash() {
    assert_eq!(crash_the_resuming_run_everywhere(Step::KeyedWebhook), Ok(()));
}

#[test]
fn a_probed_command_in_doubt_survives_a_second_crash() {
    assert_eq!(crash_the_resuming_run_everywhere(Step::ProbedCommand), Ok(()));
}

#[test]
fn a_blind_command_in_doubt_survives_a_second_crash() {
    assert_eq!(crash_the_resuming_run_everywhere(Step::BlindCommand), Ok(()));
}

#[test]
fn a_keyed_command_in_doubt_survives_a_second_crash() {
    assert_eq!(crash_the_resuming_run_everywhere(Step::KeyedCommand), Ok(()));
}

#[test]
fn an_operators_answer_survives_a_crash_at_any_point() {
    let step = Step::BlindWebhook;
    let fixture = CrashFixture::new(&[step]);
    for (doubt, answer) in around_the_send(step).iter().zip(["--not-done", "--done"]) {
        let resolve = ["executor", "resolve", RUN, "--step", step.id(), answer];
        assert_eq!(crash_everywhere(&fixture, &[doubt], &resolve).err(), None);
    }
}
