//! A step with `once_per` has no second effect within its period, in any slot.

use handoff_test_support::{
    TestHome, assert_snapshot,
    scheduled::{JOB, run_id_at, timestamp},
    standins::written,
};
use serde_json::json;

use crate::fixture::*;

fn tickets() -> TestHome {
    let home = home_with(
        r#"prompt = "Open tickets."
        actions = ["act"]
        destinations.tracker = { kind = "command", argv = ["./tracker"], exits.failed = [3] }
        [[steps]]
        id = "open"
        to = "tracker"
        times = { min = 0, max = 2 }
        key = ["issue"]
        params.issue.enum = [1, 2]
        once_per = "3h""#,
    );
    chooses(&home, "open[1]");
    home
}

#[test]
fn each_key_is_held_back_for_its_period_which_a_hold_does_not_prolong() {
    let home = tickets();
    tick(&home, 7).assert_status("published");
    chooses(&home, "open[1] open[2]");
    home.planner_tick_at(&hour(8));
    let dry = home.executor(&["run", "--dry-run", &folder(8)]).json_line();
    assert_eq!(dry["held_back"], json!({ "open[1]": run_id_at(&hour(7)) }));
    assert_snapshot!(home.executor_tick_at(&hour(8)).assert_status("published").stderr);
    assert_eq!(take_sent(&home), "open[1] open[2]");
    let result = home.json(&format!("{}/publish-result.json", folder(8)));
    assert_eq!(
        json!([result["steps"][0]["url"], result["held_back"]]),
        json!(["https://example.org/1", dry["held_back"]])
    );

    let later = (9..13).map(|at| {
        tick(&home, at).assert_status("published");
        take_sent(&home)
    });
    assert_eq!(later.collect::<Vec<_>>(), ["", "open[1]", "open[2]", ""]);
    home.executor(&["run", &folder(8)]).assert_status("published");
    assert_eq!(take_sent(&home), "");
}

#[test]
fn a_doubt_holds_it_back_and_a_failure_does_not() {
    for (trouble, sent) in [("unheard", ""), ("refused", "open[1]")] {
        let home = tickets();
        home.write(trouble, "open[1]\n");
        tick(&home, 7);
        home.remove(trouble);
        take_sent(&home);
        tick(&home, 8);
        assert_eq!(take_sent(&home), sent, "{trouble}");
    }
}

#[test]
fn a_doubt_that_is_answered_not_done_stops_holding() {
    let home = tickets();
    home.write("unheard", "open[1]\n");
    tick(&home, 7);
    home.remove("unheard");
    tick(&home, 8);
    home.executor(&["resolve", &folder(7), "--step", "open[1]", "--not-done"]);
    home.executor(&["reject", &folder(7), "--reason", "Too late."]);
    take_sent(&home);
    tick(&home, 9);
    assert_eq!(take_sent(&home), "open[1]");
}

#[test]
fn an_effect_that_is_dated_in_the_future_holds_it_back() {
    let home = tickets();
    home.planner_tick_at(&hour(7));
    assert_eq!(home.executor_tick_at("20 07:00").status(), "published");
    tick(&home, 12).assert_status("published");
    assert_eq!(take_sent(&home), "open[1]");
}

#[test]
fn the_hold_outlives_a_rename_a_prune_a_lost_ledger_and_a_job_that_has_dropped_the_key() {
    let changes: [&dyn Fn(&TestHome); 4] = [
        &|home| {
            home.edit(JOB, "prompt", "formerly = 'digest'\nprompt");
            home.shell("mv jobs/digest.toml jobs/news.toml");
        },
        &|home| {
            home.executor(&["prune", "--older-than", "1m", "--now", &timestamp("4 07:30")]);
            assert!(!home.path(folder(7)).exists());
        },
        &TestHome::lose_ledger,
        &|home| {
            home.planner_tick_at(&hour(8));
            home.edit(JOB, "once_per = \"3h\"", "");
        },
    ];
    for (case, change) in changes.iter().enumerate() {
        let home = tickets();
        tick(&home, 7).assert_status("published");
        change(&home);
        assert_eq!(tick(&home, 8).statuses().last().unwrap(), "published", "case {case}");
        assert_eq!(take_sent(&home), "open[1]", "case {case}");
    }
}

#[test]
fn a_later_step_is_given_the_earlier_address() {
    let home = home_with(
        r#"destinations.tracker = { kind = "command", argv = ["./tracker"] }
        destinations.chat = { kind = "command", argv = ["sh", "-c", "echo $0 >>told", "{steps.open.url}"] }
        steps = [{ id = "open", to = "tracker", once_per = "1d" }, { id = "tell", to = "chat" }]"#,
    );
    for at in [7, 8] {
        tick(&home, at).assert_status("published");
    }
    assert_eq!(home.lines_of("told"), ["https://example.org/1"; 2]);
}

#[test]
fn a_thread_is_held_back_whole() {
    let social = written::mastodon();
    let home = home_with(&format!(
        "prompt = 'Post.'
        actions = ['act']
        artifacts.note = {{ kind = 'message', language = 'en' }}
        steps = [
            {{ id = 'open', to = 'social', send = 'note', once_per = '1d' }},
            {{ id = 'follow', to = 'social', send = 'note', reply_to = 'open' }},
            {{ id = 'end', to = 'social', send = 'note', reply_to = 'follow' }},
        ]
        [destinations.social]\n{}",
        social.settings
    ));
    home.write("token", &social.token);
    says(&home, "note", "Good morning.");
    let addresses = [7, 8].map(|at| {
        tick(&home, at).assert_status("published");
        home.json(&format!("{}/publish-result.json", folder(at)))["steps"][2]["url"].clone()
    });
    assert_eq!((social.effects().len(), &addresses[0]), (3, &addresses[1]));
}

#[test]
fn an_old_slot_that_was_sent_late_holds_it_back_by_its_folder_alone() {
    let home = tickets();
    home.planner_tick_at(&hour(1));
    home.executor_tick_at(&hour(7));
    home.lose_ledger();
    tick(&home, 8);
    assert_eq!(take_sent(&home), "open[1]");
}

#[test]
fn two_slots_that_race_have_one_effect() {
    let home = tickets();
    home.edit(JOB, "prompt", "catch_up = 'all'\nprompt");
    let runs = [7, 8].map(|at| {
        home.planner_tick_at(&hour(at));
        format!("executor run digest/{}", run_id_at(&hour(at)))
    });
    home.shell(&format!("{0} & {1}; wait; {0}; {1}", runs[0], runs[1]));
    assert_eq!(take_sent(&home), "open[1]");
}
