//! `executor check`.

use handoff_test_support::standins::written;
use handoff_test_support::{Reply, Server, TestHome};
use serde_json::{Value, json};

use crate::scene::Scene;

#[test]
fn every_trouble_is_reported_and_nothing_is_written_or_sent() {
    let server = Server::replying([Reply::text(200, "")]);
    let home = TestHome::article_job(&format!(
        r#"heartbeat.env = "UNSET_PING"
        notify.to = "ops"
        destinations.site = {{ kind = "directory", path = "a-file/posts" }}
        destinations.ship = {{ kind = "command", argv = ["./absent.sh"] }}
        destinations.ops = {{ kind = "webhook", url = "{}" }}"#,
        server.url
    ));
    home.write("a-file", "");
    home.write("handoff.toml", "destinations.unused = { kind = 'slack', url.env = 'UNSET_HOOK' }");

    let ran = home.executor(&["check", "--json"]).says("`./absent.sh` cannot be run").says("UNSET_PING");
    let lines: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let verdicts: Vec<_> = lines.iter().map(|line| json!([line["subject"], line["ok"]])).collect();
    let expected = json!([
        ["runs", true],
        ["ledger", true],
        ["destination `site` (directory)", false],
        ["destination `ship` (command)", false],
        ["destination `ops` (webhook)", true],
        ["secret", false],
    ]);
    assert_eq!((json!(verdicts), ran.code), (expected, Some(1)));
    assert!(lines[4]["not_checked"][0].as_str().unwrap().contains("that the receiver is up"));
    assert_eq!(server.requests().len(), 0);
    assert_eq!(home.names("."), ["a-file", "handoff.toml", "jobs"]);
}

#[test]
fn a_bad_job_does_not_hide_the_others() {
    let scene = Scene::sealed(written::forem(), "");
    scene.home.write("jobs/broken.toml", "promt = 1");
    let ran = scene.home.executor(&["check"]).says("did you mean `prompt`?");
    assert!(ran.stdout.contains("digest: destination `there` (forem): ok: the key is bot's"), "{ran:#?}");
    assert_eq!((ran.code, scene.home.executor(&["check", "digest"]).code), (Some(2), Some(0)));
}

#[test]
fn a_bad_list_of_approvers_is_found_before_a_run_waits_on_it() {
    let scene = Scene::sealed(written::directory(), "");
    scene.home.edit("jobs/digest.toml", "review = 'none'", "approvers = 'signers'");
    scene.home.write("signers", "reviewer@example.org not-a-key");
    assert_eq!(scene.home.executor(&["check"]).says("digest: approvers: signers").code, Some(2));
}

#[test]
fn a_limit_above_the_servers_own_is_found() {
    let scene = Scene::sealed(written::mastodon(), "max_characters = 5000");
    assert_eq!(scene.home.executor(&["check"]).says("set max_characters = 500").code, Some(2));
}
