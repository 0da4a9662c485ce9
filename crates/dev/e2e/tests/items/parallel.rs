//! Calls for items run side by side, up to `parallel`.

use handoff_test_support::RUN;

use crate::fixture::*;

/// Each call notes how many are running, and the first ones wait until they are as many as they may be.
const MEETING: &str = r#"prompt=$(cat)
    case $prompt in *"Now write"*) ;; *) exec cat model/decision ;; esac
    touch running/$$
    for _ in $(seq 600); do
        [ "$(ls running | wc -l)" -lt "$(cat expected)" ] || touch met
        [ ! -e met ] || break
        sleep 0.1
    done
    sleep 0.1
    ls running | wc -l >>counts
    rm running/$$
    cat model/reply"#;

#[test]
fn as_many_calls_as_the_model_allows_run_at_once_and_no_more() {
    for (key, expected) in [("", 4), ("parallel = 1", 1), ("parallel = 7", 7)] {
        let home = triage(12);
        home.write("handoff.toml", format!("[model]\nprovider = 'command'\nargv = ['./meeting']\n{key}"));
        home.script("meeting", MEETING);
        home.write("running/.keep", "");
        home.write("expected", expected.to_string());
        chooses(&home, &(1..=12).map(|n| format!("answer[{n}] ")).collect::<String>());
        home.plan().assert_status("sealed");
        let most = home.lines_of("counts").iter().map(|count| count.trim().parse::<u32>().unwrap()).max();
        assert!(home.path("met").exists() && most <= Some(expected), "{key}: {most:?}");
        assert_eq!(home.lines_of(&format!("{RUN}/transcript.jsonl")).len(), 13);
    }
}
