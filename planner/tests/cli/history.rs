//! What a plan knows of earlier runs: `unseen` items, `history` and pinned inputs.

use handoff_test_support::{
    ARTICLE, MessageTable, RUN, Reply, Server, TestHome, assert_snapshot,
    scheduled::{EFFECT, HOURLY, MODEL, run_id_at, scripted_home, timestamp, webhook_destination},
};
use serde_json::json;

const ISSUES: &str =
    r#"inputs.issues = { file = "issues", unseen = true, id = "/number", skip_if_empty = true }"#;

fn issues(home: &TestHome, numbers: &[u32]) {
    home.write(
        "issues",
        json!(numbers.iter().map(|n| json!({ "number": n })).collect::<Vec<_>>()).to_string(),
    );
}

/// The issues that the run of this time was shown.
fn shown(home: &TestHome, time: &str) -> Vec<u64> {
    home.planner_tick_at(time).assert_statuses(&["sealed"], 0);
    let items = home.json(&format!("runs/digest/{}/inputs/issues.txt", run_id_at(time)));
    items.as_array().into_iter().flatten().filter_map(|item| item["number"].as_u64()).collect()
}

#[test]
fn an_item_is_shown_until_it_is_published_and_a_quiet_day_calls_no_model() {
    let site = Server::replying([422, 200].map(|status| Reply::text(status, "")));
    let home = scripted_home(&[HOURLY, MODEL, ISSUES, &webhook_destination(&site.url)]);
    issues(&home, &[1, 2]);
    assert_eq!(shown(&home, "4 07:00"), [1, 2]);
    home.executor_tick_at("4 07:00").assert_statuses(&["failed send_failed"], 1);
    issues(&home, &[3, 1, 2]);
    assert_eq!(shown(&home, "4 08:00"), [3, 1, 2]);
    home.executor_tick_at("4 08:00").assert_statuses(&["published"], 0);

    assert!(shown(&home, "4 09:00").is_empty());
    home.executor_tick_at("4 09:00").assert_statuses(&["skipped"], 0);
    assert_eq!(home.lines_of("calls").len(), 2);

    home.executor(&["prune", "--older-than", "1h", "--now", &timestamp("5 07:00")])
        .assert_statuses(&["finished"; 3], 0);
    issues(&home, &[4, 3, 1]);
    assert_eq!(shown(&home, "5 07:00"), [4]);
}

#[test]
fn a_waiting_run_holds_its_items_until_it_expires_or_is_rejected() {
    let home = scripted_home(&["schedule = \"@hourly\"\nexpires_after = \"90m\"", ISSUES, EFFECT]);
    issues(&home, &[1]);
    assert_eq!(shown(&home, "4 07:00"), [1]);
    issues(&home, &[1, 2]);
    assert_eq!(shown(&home, "4 08:00"), [2]);
    assert_eq!(shown(&home, "4 09:00"), [1]);
    home.executor(&["reject", &format!("digest/{}", run_id_at("4 09:00")), "--reason", "Not now"])
        .assert_status("finished");
    assert_eq!(shown(&home, "4 10:00"), [1, 2]);
}

#[test]
fn a_run_in_doubt_holds_its_items_for_good() {
    let home = scripted_home(&[HOURLY, ISSUES, EFFECT]);
    issues(&home, &[1]);
    home.write("down", "");
    home.both_ticks_at("4 07:00").assert_statuses(&["in_doubt"], 1);
    assert!(shown(&home, "30 07:00").is_empty());
}

#[test]
fn items_that_a_limit_left_out_are_recorded_and_come_next_time() {
    for limit in ["max_items = 2", "max_bytes = 32"] {
        let home = scripted_home(&[HOURLY, &ISSUES.replace("unseen", &format!("{limit}, unseen")), EFFECT]);
        issues(&home, &[1, 2, 3]);
        assert_eq!(shown(&home, "4 07:00"), [1, 2]);
        assert_eq!(home.json(&format!("{RUN}/plan.json"))["inputs"][0]["items_left_out"], 1);
        home.executor_tick_at("4 07:00");
        assert_eq!(shown(&home, "4 08:00"), [3]);
    }
}

#[test]
fn a_list_is_an_array_json_lines_or_plain_lines_and_keeps_its_digits() {
    for (id, first, second, new) in [
        (
            "id = \"/n\",",
            "\u{feff}[{\"n\": 1}]\r\n",
            "[{\"n\":1.0,\"edited\":true}, {\"n\":2,\"p\":1.10}]",
            "[\n{\"n\":2,\"p\":1.10}\n]\n",
        ),
        ("id = \"/n\",", "{\"n\":\"a\"}\r\n", "{\"n\":\"a\"}\n\n{\"n\":\"b\"}", "{\"n\":\"b\"}\n"),
        ("", "[x] one\r\n", "[x] one\ntwo\ntwo\n", "two\n"),
    ] {
        let home = scripted_home(&[
            HOURLY,
            &format!("inputs.list = {{ {id} file = \"list\", unseen = true }}"),
            EFFECT,
        ]);
        home.write("list", first);
        home.both_ticks_at("4 07:00").assert_statuses(&["published"], 0);
        home.write("list", second);
        home.planner_tick_at("4 08:00").assert_statuses(&["sealed"], 0);
        assert_eq!(home.read(&format!("runs/digest/{}/inputs/list.txt", run_id_at("4 08:00"))), new);
    }
}

#[test]
fn a_list_that_cannot_be_read_names_the_place() {
    let home = scripted_home(&[HOURLY, ISSUES, EFFECT]);
    let mut messages = MessageTable::default();
    for text in
        ["[{\"number\":1},\n{\"id\":2}]", "{\n\"items\": [{\"number\":1}]\n}", "[{\"number\":1},\n{\"num"]
    {
        home.write("issues", text);
        let output = home.plan().assert_status("failed input_failed");
        messages.add(text, &output);
    }
    assert_snapshot!(messages);
}

#[test]
fn commands_and_the_model_are_told_the_slot_the_zone_and_the_last_published_slot() {
    let told =
        r#"inputs.told.command = ["sh", "-c", "echo $HANDOFF_SLOT $HANDOFF_TIMEZONE [$HANDOFF_SINCE]"]"#;
    let home = scripted_home(&[HOURLY, MODEL, EFFECT, told, "timezone = \"Europe/Madrid\""]);
    home.both_ticks_at("4 07:00");
    assert_eq!(home.read(&format!("{RUN}/inputs/told.txt")), "2027-01-04T07:00:00Z Europe/Madrid []\n");
    home.write("reply", r#"{"reason":"Nothing new.","action":"skip"}"#);
    home.both_ticks_at("4 08:00");
    home.executor(&["prune", "--older-than", "90m", "--now", &timestamp("4 09:00")])
        .assert_statuses(&["finished"], 0);
    home.both_ticks_at("4 09:00");
    for words in [
        "[2027-01-04T07:00:00Z]",
        "Mon 4 Jan 2027 10:00 Europe/Madrid",
        "published was for 2027-01-04T07:00:00Z",
    ] {
        assert!(home.read("prompt").contains(words), "{words}");
    }
}

#[test]
fn history_shows_the_last_published_plans_and_refuses_their_titles() {
    let home = TestHome::article_job(&format!(
        "history = 2\nmodel = {{ provider = \"command\", argv = [\"tee\", \"prompt\"] }}\n{EFFECT}"
    ));
    home.script("effect", "true");
    let seal = |title, time| {
        home.draft_article(title, ARTICLE);
        home.seal_draft(&timestamp(time))
    };
    for (title, time) in [("Search", "1 07:00"), ("Reminders", "2 07:00"), ("Attachments", "3 07:00")] {
        seal(title, time).assert_status("sealed");
        home.executor(&["run", &format!("digest/{}", run_id_at(time))]).assert_status("published");
    }
    let output = seal("REMINDERS!", "4 07:00").assert_exit_code(1);
    assert_snapshot!(output.stderr, @r#"
    planning digest/2027-01-04T070000Z
    error[check_failed]: draft/decision.json: the title "REMINDERS!" was already published for 2027-01-02T07:00:00Z; choose another. Nothing was sealed

    hint: fix the file, and run this again
      the attempt is kept in runs/digest/2027-01-04T070000Z.failed-1
    "#);
    home.plan();
    let prompt = home.read("prompt");
    assert!(prompt.contains("Reminders") && prompt.contains("Attachments") && !prompt.contains("Search"));
    seal("Search", "4 07:00").assert_status("sealed");
}

#[test]
fn a_pinned_input_that_has_changed_makes_the_run_stale() {
    let home = scripted_home(&[
        HOURLY,
        EFFECT,
        r#"inputs.head = { command = ["sh", "-c", "cat head && echo $HANDOFF_SINCE"], pin = true }"#,
    ]);
    home.write("head", "abc");
    home.both_ticks_at("4 07:00").assert_statuses(&["published"], 0);
    home.planner_tick_at("4 08:00");
    home.remove("head");
    home.executor_tick_at("4 08:00").assert_statuses(&["deferred unavailable"], 0);
    home.write("head", "abc");
    home.executor_tick_at("4 08:01").assert_statuses(&["published"], 0);

    home.planner_tick_at("4 09:00");
    home.write("head", "def");
    let output = home.executor_tick_at("4 09:00").assert_statuses(&["refused stale"], 1);
    assert_snapshot!(output.stderr, @"
    error[stale]: the pinned input `head` has changed since the run was sealed.
      Nothing has been sent.

    hint: plan from what it is now: `planner plan digest`
    ");
    assert_eq!(home.executor(&["status", "--now", &timestamp("4 09:01")]).code, Some(1));
    assert_eq!(home.lines_of("sent").len(), 2);
}

#[test]
fn a_pin_is_not_read_again_once_a_step_is_out() {
    let steps = "steps = [{ id = \"a\", to = \"bump\" }, { id = \"b\", to = \"out\", when = [\"test\", \"-e\", \"go\"] }]";
    let bump = r#"destinations.bump = { kind = "command", argv = ["tee", "head"] }"#;
    let home = scripted_home(&[HOURLY, EFFECT, bump, steps, "inputs.head = { file = \"head\", pin = true }"]);
    home.write("head", "abc");
    home.both_ticks_at("4 07:00").assert_statuses(&["deferred condition"], 0);
    home.write("go", "");
    home.executor_tick_at("4 07:01").assert_statuses(&["published"], 0);
}
