//! An item counts as seen by its own effects.

use handoff_e2e::{can_reply, take_prompts};
use handoff_test_support::{
    assert_snapshot,
    scheduled::{JOB, timestamp},
};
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
fn an_item_that_always_fails_is_offered_again_three_times_and_is_not_given_up_in_silence() {
    let home = triage(1);
    chooses(&home, "answer[1]");
    home.write("refused", "answer[1]\n");
    let offers = (7..12).map(|at| {
        tick(&home, at);
        shown(&home, at).len()
    });
    assert_eq!(offers.collect::<Vec<_>>(), [1, 1, 1, 1, 0]);
    assert_snapshot!(home.executor(&["status", "--now", &timestamp(&hour(11))]).assert_exit_code(1).stdout);
    home.both_ticks_at("5 11:00");
    home.executor(&["status", "--now", &timestamp("5 11:00")]).assert_exit_code(0);
}

#[test]
fn an_item_that_was_never_begun_uses_up_no_offer_and_is_told_of_no_other() {
    let home = triage(7);
    // It writes one text a slot, and then is out of tokens.
    home.write("handoff.toml", home.read("handoff.toml") + "parallel = 1\nmax_tokens = 1200\n");
    for at in 7..14 {
        chooses(&home, &(at - 6..=7).map(|n| format!("answer[{n}] ")).collect::<String>());
        says(&home, &format!("reply.{}", at - 5), &"Long. ".repeat(1000));
        says(&home, &format!("reply.{}", at - 6), "Short.");
        tick(&home, at);
    }
    assert_eq!(home.lines_of("sent").len(), 7);
    assert!(
        home.read(&format!("{}/items/reply/7.unwritten.txt", folder(7))).starts_with("it was never begun")
    );
}

#[test]
fn a_step_that_is_done_in_part_is_not_repeated_and_is_reported() {
    let home = triage(1);
    home.edit(JOB, r#"key = ["issue"]"#, "key = ['issue', 'tag']\nparams.tag.enum = ['a', 'b']");
    let close = |tag| json!({ "id": "close", "params": { "issue": 1, "tag": tag } });
    can_reply(&home, "decision", json!({ "steps": [close("a"), close("b")] }));
    home.write("refused", "close[1,b]\n");
    tick(&home, 7);
    assert_eq!(tick(&home, 8).status(), "skipped");
    let status = home.executor(&["status", "--json", "--now", &timestamp(&hour(8))]).json_line();
    assert_eq!(status["troubles"][0]["headline"], "items were given up");
}

#[test]
fn a_new_item_that_shares_its_value_with_a_returning_one_gets_its_own_turn() {
    let home = triage(0);
    home.edit(JOB, r#"id = "/number""#, r#"id = "/order""#);
    home.write("issues.json", r#"[{"order": 1, "number": 5}]"#);
    chooses(&home, "answer[5] close[5]");
    home.write("refused", "close[5]\n");
    tick(&home, 7);
    home.remove("refused");
    home.write("issues.json", r#"[{"order": 1, "number": 5}, {"order": 2, "number": 5}]"#);
    for (at, steps) in [(8, "close[5]"), (9, "answer[5]")] {
        chooses(&home, steps);
        tick(&home, at).assert_status("published");
    }
    assert_eq!((shown(&home, 9), tick(&home, 10).status()), (vec![5], "skipped".into()));
}

#[test]
fn a_step_that_needs_another_follows_it_in_the_same_slot_or_a_later_one() {
    let home = triage(2);
    home.edit(JOB, r#"id = "close""#, "id = 'close'\nneeds = 'answer'");
    chooses(&home, "answer[1] close[2]");
    home.planner_tick_at(&hour(6)).assert_stderr_contains(r#"for `issue` "2", it needs step `answer` too"#);
    chooses(&home, "answer[1] close[1]");
    home.write("refused", "close[1]\n");
    tick(&home, 7);
    home.remove("refused");
    chooses(&home, "close[1]");
    tick(&home, 8).assert_status("published");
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
