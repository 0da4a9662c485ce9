//! The webhook destination, counted at the receiver.

use handoff_test_support::{
    ARTICLE, MessageTable, RUN, Reply, Server, TestHome, assert_snapshot, closed_port_url, wait_until,
};
use serde_json::json;

use crate::{RESULT, hook_home, ok};

#[test]
fn the_sealed_bytes_are_posted_once() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    for _ in 0..2 {
        assert_eq!(
            home.run().assert_status("published").json_line(),
            json!({ "run": RUN, "status": "published", "url": "https://example.org/posts/1", "error": null })
        );
    }
    let [request] = &server.requests()[..] else { panic!("{:?}", server.requests()) };
    // The key is part of the stored format: `printf '["digest","2027-01-04T070000Z","hook"]' | sha256sum`.
    let key = "aa135cd52434d4acdf4917efcbb24013d4ae950d2ce4e65633eb4f7bd1a2f257";
    let expected = json!({
        "job": "digest", "run": "2027-01-04T070000Z", "step": "hook", "key": key,
        "params": {}, "title": "This week", "tags": [], "body": ARTICLE,
    });
    assert_eq!((request.method.as_str(), request.json()), ("POST", expected));
    assert_eq!(request.header("idempotency-key"), Some(key));
    assert!(request.header("user-agent").unwrap().starts_with("handoff/"));

    let result = home.json(RESULT);
    assert_eq!(result["seal"], home.shell(&format!("sha256sum <{RUN}/SHA256SUMS")).stdout[..64]);
    assert_eq!(result["steps"][0]["attempts"], 1);
    assert!(result["checks"]["not_checked"].as_array().unwrap().contains(&json!("whether the text is true")));
    assert_eq!(home.read(&format!("{RUN}/journal.jsonl")), home.ledger(RUN));
}

#[test]
fn each_answer_has_its_status_and_only_a_known_failure_is_tried_again() {
    let status = |status| Reply::text(status, "said the receiver");
    let cases = [
        (status(204), "published", 1),
        (Reply::Endless, "published", 1),
        (status(401), "deferred auth", 2),
        (status(429), "deferred rate_limited", 2),
        (status(422), "failed send_failed", 1),
        (status(307).with_header("location", "/moved"), "failed send_failed", 1),
        (status(302).with_header("location", "/moved"), "in_doubt", 1),
        (status(409), "in_doubt", 1),
        (status(500), "in_doubt", 1),
        (Reply::Drop, "in_doubt", 1),
    ];
    for (reply, expected, requests) in cases {
        let server = Server::replying([reply]);
        let home = hook_home(&server, "");
        home.run().assert_status(expected);
        home.run().assert_status(expected);
        assert_eq!(server.requests().len(), requests, "{expected}");
    }
}

#[test]
fn a_time_out_is_a_doubt() {
    let server = Server::replying([Reply::Hang]);
    let home = hook_home(&server, "timeout = \"1s\"");
    let output = home.run().assert_status("in_doubt");
    assert_snapshot!(output.stderr, @r#"
    error[in_doubt]: step `hook` may have reached `hook` at [TIME]: no answer in time. It is not sent again, because its destination is not marked `idempotent`, and cannot be searched.

    hint: look for "This week" or the key aa135cd52434d4acdf4917efcbb24013d4ae950d2ce4e65633eb4f7bd1a2f257 at http://127.0.0.1:[PORT]/in, then run one of:
      executor resolve digest/2027-01-04T070000Z --step hook --done
      executor resolve digest/2027-01-04T070000Z --step hook --not-done
    "#);
}

#[test]
fn a_refused_connection_is_known_to_have_sent_nothing() {
    let (url, _guard) = closed_port_url();
    let home = TestHome::article_job("destinations.hook = { kind = \"webhook\", url = { file = \"url\" } }")
        .sealed();
    home.write("url", url);
    let output = home.run().assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    error[unavailable]: step `hook` was not sent to `hook`: could not connect: Connection refused (os error 111).
      Nothing has been sent.

    hint: check that the receiver is up
      to resume: executor run digest/2027-01-04T070000Z
    ");
    let server = Server::replying([ok()]);
    home.write("url", &server.url);
    home.run().assert_status("published");
    assert_eq!(home.json(RESULT)["steps"][0]["attempts"], 2);
}

#[test]
fn retry_after_is_obeyed() {
    let server = Server::replying([Reply::text(429, "").with_header("retry-after", "3600"), ok()]);
    let home = hook_home(&server, "");
    home.run().assert_status("deferred rate_limited");
    let output = home.run().assert_status("deferred rate_limited");
    assert_snapshot!(output.stderr, @"
    error[rate_limited]: step `hook` was not sent to `hook`: it answered 429 Too Many Requests. It asked for no retry before [TIME].
      Nothing has been sent.

    hint: wait, then try again
      to resume: executor run digest/2027-01-04T070000Z
    ");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_kill_between_the_post_and_its_reply_never_posts_twice() {
    let server = Server::replying([Reply::Hang, ok()]);
    let home = hook_home(&server, "");
    let mut executor = home.command("executor").args(["run", RUN]).spawn().unwrap();
    wait_until("the request arrives", || server.requests().len() == 1);
    home.run().assert_status("deferred locked");
    executor.kill().unwrap();
    executor.wait().unwrap();
    home.run().assert_status("in_doubt");
    assert_eq!(
        (home.json(RESULT)["steps"][0]["status"].clone(), server.requests().len()),
        (json!("in_doubt"), 1)
    );
}

#[test]
fn an_idempotent_receiver_gets_the_same_bytes_and_key_again() {
    let server = Server::replying([Reply::Drop, ok()]);
    let home = hook_home(&server, "idempotent = \"24h\"\nlands_within = \"10ms\"");
    let output = home.run().assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    error[unavailable]: step `hook` may have reached `hook`: connection closed before message completed.

    hint: check that the destination works. The next run settles it by itself, and cannot send it twice:
      executor run digest/2027-01-04T070000Z
    ");
    home.run().assert_status("published");
    let [first, second] = &server.requests()[..] else { panic!("{:?}", server.requests()) };
    assert_eq!(
        (&first.body, first.header("idempotency-key")),
        (&second.body, second.header("idempotency-key"))
    );
}

#[test]
fn a_key_that_may_be_forgotten_before_a_repeat_arrives_is_not_relied_on() {
    let mut messages = MessageTable::default();
    for slowness in ["timeout = \"10m\"\nlands_within = \"1s\"", "lands_within = \"5m\""] {
        let server = Server::replying([Reply::Drop, ok()]);
        let home = hook_home(&server, &format!("idempotent = \"10m\"\n{slowness}"));
        let output = home.run().assert_status("in_doubt");
        messages.add(slowness, &output);
        home.run().assert_status("in_doubt");
        assert_eq!(server.requests().len(), 1);
    }
    assert_snapshot!(messages);
}

#[test]
fn a_later_refusal_does_not_clear_an_earlier_doubt() {
    let server = Server::replying([Reply::Drop, Reply::text(401, ""), Reply::text(422, "")]);
    let home = hook_home(&server, "idempotent = true\nlands_within = \"10ms\"");
    home.run().assert_status("deferred unavailable");
    let output = home.run().assert_status("deferred auth");
    assert_snapshot!(output.stderr, @"
    hook: waiting 10ms, in case an earlier request is still on its way to `hook`
    error[auth]: step `hook` may have reached `hook`: it answered 401 Unauthorized.

    hint: check the destination's secrets. The next run settles it by itself, and cannot send it twice:
      executor run digest/2027-01-04T070000Z
    ");
    let output = home.run().assert_status("in_doubt");
    assert_snapshot!(output.stderr, @r#"
    hook: waiting 10ms, in case an earlier request is still on its way to `hook`
    error[in_doubt]: step `hook` may have reached `hook` at [TIME]: on a later try, it answered 422 Unprocessable Entity. It is not sent again, because the destination refused the repeat, which says nothing of the first request.

    hint: look for "This week" or the key aa135cd52434d4acdf4917efcbb24013d4ae950d2ce4e65633eb4f7bd1a2f257 at http://127.0.0.1:[PORT]/in, then run one of:
      executor resolve digest/2027-01-04T070000Z --step hook --done
      executor resolve digest/2027-01-04T070000Z --step hook --not-done
    "#);
}

#[test]
fn the_standards_own_library_accepts_the_signature() {
    let secret = "whsec_aGFuZG9mZi10ZXN0LXNpZ25pbmcta2V5";
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "secret = { env = \"SIGNING\" }").with_variable("SIGNING", secret);
    home.run().assert_status("published");
    let request = &server.requests()[0];
    let headers = ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| {
        (reqwest::header::HeaderName::from_static(name), request.header(name).unwrap().parse().unwrap())
    });
    let (verifier, headers) =
        (standardwebhooks::Webhook::new(secret).unwrap(), headers.into_iter().collect());
    verifier.verify(request.body.as_bytes(), &headers).unwrap();
    assert!(verifier.verify(b"{}", &headers).is_err());
}

#[test]
fn secrets_reach_the_receiver_and_nowhere_else() {
    let server = Server::start(|request| {
        let echo = format!("{} {}", request.path, request.header("authorization").unwrap_or_default());
        if request.number == 0 {
            Reply::text(401, echo)
        } else {
            Reply::json(200, &json!({ "url": format!("https://example.org{}", request.path) }))
        }
    });
    let hook = r#"destinations.hook = { kind = "webhook", url = { env = "HOOK" }, headers.Authorization = { credential = "token" } }"#;
    let home = TestHome::article_job(hook).sealed();
    let output = home.run().assert_status("deferred auth");
    assert_snapshot!(output.stderr, @"
    error[auth]: step `hook` was not sent to `hook`: no secret in the variable HOOK: it is not set.
      Nothing has been sent.

    hint: provide the secret and run this again; cron and systemd pass on none of your shell's variables
      to resume: executor run digest/2027-01-04T070000Z
    ");

    home.write("credentials/token", "Bearer SECRET-of-the-header\n");
    let home = home
        .with_variable("HOOK", &format!("{}/SECRET-of-the-address", server.url))
        .with_variable("CREDENTIALS_DIRECTORY", "credentials");
    let runs = [
        home.executor(&["run", RUN, "--dry-run"]).assert_status("sealed"),
        home.run().assert_status("deferred auth"),
        home.run().assert_status("published"),
    ];
    assert_snapshot!(runs[1].stderr, @"
    error[auth]: step `hook` was not sent to `hook`: it answered 401 Unauthorized: [secret] [secret].
      Nothing has been sent.

    hint: check the destination's secrets
      to resume: executor run digest/2027-01-04T070000Z
    ");
    assert_eq!(server.requests()[1].header("authorization"), Some("Bearer SECRET-of-the-header"));
    assert!(!format!("{runs:?}").contains("SECRET-of"), "{runs:#?}");
    home.assert_not_stored("SECRET-of");
}

#[test]
fn copies_of_a_folder_run_by_eight_executors_have_one_effect() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    let output = home.shell(&format!("for n in 1 2 3 4 5 6 7 8; do cp -r {RUN} copy$n; done; for n in 1 2 3 4 5 6 7 8; do executor run copy$n & done; wait"));
    let is_expected =
        |line: &&str| line.contains(r#""status":"published""#) || line.contains(r#""code":"locked""#);
    assert_eq!(output.stdout.lines().filter(is_expected).count(), 8, "{output:#?}");
    home.run().assert_status("published");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_dry_run_shows_the_request_and_changes_nothing() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    let before = home.shell("find . | sort").stdout;
    let output = home.executor(&["run", RUN, "--dry-run"]).assert_status("sealed");
    assert_snapshot!(output.stderr, @r###"
    + hook would POST http://127.0.0.1:[PORT]/in (destination `hook`)
        Content-Type: application/json
        Idempotency-Key: aa135cd52434d4acdf4917efcbb24013d4ae950d2ce4e65633eb4f7bd1a2f257
      | {"job":"digest","run":"2027-01-04T070000Z","step":"hook","key":"aa135cd52434d4acdf4917efcbb24013d4ae950d2ce4e65633eb4f7bd1a2f257","params":{},"title":"This week","tags":[],"body":"## New\n\nYou can now search inside the files that you have attached to a note.\n\n## Fixed\n\nThe reminders no longer arrive an hour late when the clocks change.\n"}
    This was a dry run: nothing was sent or written.
    "###);
    let line = output.json_line();
    assert_eq!((home.shell("find . | sort").stdout, server.requests().len()), (before, 0));
    home.run().assert_status("published");
    assert_eq!(line["would_send"][0]["payload"], server.requests()[0].body);
}
