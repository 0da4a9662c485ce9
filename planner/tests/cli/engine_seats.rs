//! At most two embedded models are in memory at once, even where one is only a fallback.

use std::{fs::File, process::Stdio};

use handoff_test_support::{
    CommandOutput, TestHome, assert_snapshot,
    scheduled::{EFFECT, HOURLY, scripted_home, timestamp},
    wait_until,
};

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
    let home = scripted_home(&[HOURLY, WITH_FALLBACK, EFFECT]);
    let _seats = take_both_seats(&home);
    home.planner_tick_at("4 07:00").assert_status("sealed");
}

#[test]
fn an_embedded_fallback_waits_for_a_seat() {
    let failing_home = || {
        let home = scripted_home(&[HOURLY, WITH_FALLBACK, EFFECT]);
        home.write("flaky", "");
        home
    };
    let home = failing_home();
    let mut seats = take_both_seats(&home);
    let mut tick = home.command("planner");
    tick.args(["tick", "--now", &timestamp("4 07:00")]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut tick = tick.spawn().unwrap();
    wait_until("the first model has been asked", || home.path("calls").exists());

    // Another home does the same work three times over, with its seats free.
    for _ in 0..3 {
        let output = failing_home().planner_tick_at("4 07:00").assert_status("failed model_failed");
        assert_snapshot!(output.stderr, @"
        error[model_failed]: `digest`, attempt 1 at 2027-01-04T07:00:00Z: model ./model (command): `./model` exited with code 1; then model absent (embedded): cannot use the model file absent: No such file or directory (os error 2). Nothing was sealed

        hint: check the path; if a file is damaged, delete the model and download it again. A model is a .gguf file, or a folder with config.json, tokenizer.json, tokenizer_config.json and safetensors weights
          the attempt is kept in runs/digest/2027-01-04T070000Z.failed-1
          a tick tries again at 2027-01-04T07:05:00Z; to try now: planner plan digest --slot 2027-01-04T07:00:00Z
        ");
    }
    assert!(tick.try_wait().unwrap().is_none(), "the fallback did not wait");
    seats.pop();
    let output = CommandOutput::from(tick.wait_with_output().unwrap()).assert_status("failed model_failed");
    assert_snapshot!(output.stderr, @"
    error[model_failed]: `digest`, attempt 1 at 2027-01-04T07:00:00Z: model ./model (command): `./model` exited with code 1; then model absent (embedded): cannot use the model file absent: No such file or directory (os error 2). Nothing was sealed

    hint: check the path; if a file is damaged, delete the model and download it again. A model is a .gguf file, or a folder with config.json, tokenizer.json, tokenizer_config.json and safetensors weights
      the attempt is kept in runs/digest/2027-01-04T070000Z.failed-1
      a tick tries again at 2027-01-04T07:05:00Z; to try now: planner plan digest --slot 2027-01-04T07:00:00Z
    ");
}
