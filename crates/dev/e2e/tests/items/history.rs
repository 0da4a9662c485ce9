//! `history` shows the model what was done, and what reviewers refused.

use handoff_e2e::take_prompts;
use handoff_test_support::{
    assert_snapshot,
    scheduled::{JOB, timestamp},
};

use crate::fixture::*;

#[test]
fn the_model_sees_each_effect_that_was_sent_and_each_refusal_also_after_a_prune() {
    let home = triage(3);
    home.edit(JOB, "actions", "history = 5\nactions");
    chooses(&home, "answer[1] close[2]");
    home.write("refused", "close[2]\n");
    tick(&home, 7).assert_status("failed send_failed");
    chooses(&home, "answer[2]");
    says(&home, "reply", "Read the manual.");
    home.planner_tick_at(&hour(8));
    home.executor(&["reject", &folder(8), "--reason", "That is rude."]).assert_status("finished");

    for at in [9, 10] {
        take_prompts(&home);
        chooses(&home, "close[9]");
        home.planner_tick_at(&hour(at));
        let prompts =
            take_prompts(&home).replace(&format!("by {}", home.shell("id -un").stdout.trim()), "by USER");
        let lines = prompts.lines().filter(|line| line.contains("not to be") || line.contains("\"effects\""));
        assert_snapshot!(lines.take(4).collect::<Vec<_>>().join("\n"), @r#"
        Already published, so not to be repeated:
        {"for":"2027-01-04T07:00:00Z","titles":[],"reason":"","effects":[{"step":"answer","params":{"issue":1},"text":"Open the File menu.","url":"https://example.org/1"}]}
        Refused by reviewers, so not to be proposed again in the same way:
        {"for":"2027-01-04T08:00:00Z","titles":[],"reason":"","effects":[{"step":"answer","params":{"issue":2},"text":"Read the manual."}],"rejection":"the run was rejected by USER (\"That is rude.\")."}
        "#);
        home.executor(&["prune", "--older-than", "1m", "--now", &timestamp("4 09:30")]);
        assert!(!home.path(folder(8)).exists());
    }
}
