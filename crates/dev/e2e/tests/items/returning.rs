//! An item counts as seen by its own effects.

use handoff_e2e::take_prompts;
use handoff_test_support::scheduled::{JOB, timestamp};
use serde_json::json;

use crate::fixture::*;

#[test]
fn an_item_comes_back_alone_and_only_for_the_step_that_failed() {
    for is_pruned in [false, true] {
        let home = triage(3);
        chooses(&home, "answer[1] answer[2] close[1] close[2]");
        home.write("refused", "close[2]\n");
        tick(&home, 7).assert_status("failed send_failed");
        assert_eq!(take_sent(&home), "answer[1] answer[2] close[1]");
        home.remove("refused");
        if is_pruned {
            home.executor(&["reject", &folder(7), "--reason", "It comes back."]).assert_status("finished");
            home.executor(&["prune", "--older-than", "1m", "--now", &timestamp("4 07:30")]);
            assert_eq!(home.names("runs/digest"), ["pruned.jsonl"]);
        }

        chooses(&home, "answer[2] close[2]");
        take_prompts(&home);
        home.planner_tick_at(&hour(8)).assert_stderr_contains("it is done already for `issue`");
        assert!(take_prompts(&home).contains("Step `answer` is done already"));
        chooses(&home, "close[2]");
        tick(&home, 9);
        assert_eq!((shown(&home, 9), take_sent(&home)), (vec![2], "close[2]".into()));
        assert_eq!(tick(&home, 10).statuses().last().unwrap(), "skipped");
    }
}

#[test]
fn an_item_that_always_fails_is_offered_again_three_times() {
    let home = triage(1);
    chooses(&home, "answer[1]");
    home.write("refused", "answer[1]\n");
    let offers = (7..13).map(|at| {
        tick(&home, at);
        shown(&home, at).len()
    });
    assert_eq!(offers.collect::<Vec<_>>(), [1, 1, 1, 1, 0, 0]);
}

#[test]
fn an_item_that_a_step_had_no_room_for_comes_back() {
    let home = triage(3);
    home.edit(JOB, "max = 30", "max = 2");
    chooses(&home, "answer[1] answer[2]");
    tick(&home, 7).assert_status("published");
    home.planner_tick_at(&hour(8));
    chooses(&home, "answer[3]");
    tick(&home, 9).assert_status("published");
    assert_eq!(shown(&home, 9), [3]);
}

#[test]
fn an_item_that_a_repair_drops_comes_back() {
    let home = triage(2);
    chooses(&home, "close[1] close[2]");
    home.planner_tick_at(&hour(7));
    home.draft(&json!({ "steps": steps("close[1]") }), &[]);
    home.shell(&format!("planner repair {} --from draft | executor run -", folder(7)))
        .assert_status("published");
    chooses(&home, "close[2]");
    tick(&home, 8);
    assert_eq!((shown(&home, 8), take_sent(&home)), (vec![2], "close[1] close[2]".into()));
}

#[test]
fn a_run_in_doubt_holds_all_of_its_items() {
    let home = triage(2);
    chooses(&home, "answer[1] answer[2]");
    home.write("unheard", "answer[1]\n");
    assert_eq!(tick(&home, 7).status(), "in_doubt");
    tick(&home, 8);
    assert_eq!((shown(&home, 8), take_sent(&home)), (vec![], "answer[1]".into()));
    home.executor(&["resolve", &folder(7), "--step", "answer[1]", "--done"]);
    home.executor(&["run", &folder(7)]).assert_status("published");
    assert_eq!(take_sent(&home), "answer[2]");
}

#[test]
fn a_planner_that_has_lost_its_runs_cannot_repeat_a_step_on_an_item() {
    let home = triage(2);
    chooses(&home, "answer[1]");
    tick(&home, 7).assert_status("published");
    home.shell("rm -r runs");
    chooses(&home, "answer[1] answer[2]");
    assert_eq!(tick(&home, 8).status(), "refused already_sent");

    chooses(&home, "close[1] answer[2]");
    tick(&home, 9).assert_status("published");
    assert_eq!(take_sent(&home), "answer[1] answer[2] close[1]");
}

#[test]
fn a_failed_run_cannot_be_resumed_once_a_later_slot_has_done_its_step() {
    let home = triage(2);
    chooses(&home, "answer[1] answer[2]");
    home.write("refused", "answer[2]\n");
    tick(&home, 7).assert_status("failed send_failed");
    home.remove("refused");
    chooses(&home, "answer[2]");
    tick(&home, 8);
    home.executor(&["run", &folder(7)]);
    assert_eq!(take_sent(&home), "answer[1] answer[2]");
}
