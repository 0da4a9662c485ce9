//! What an `http` destination sends, whatever the values are.

use handoff_test_support::{
    CommandOutput, MessageTable, RUN, Reply, SLOT, Server, TestHome, assert_snapshot,
};
use serde_json::{Value, json};

const JOB: &str = "jobs/digest.toml";
const HOSTILE: &str = "x\",\"admin\":true,\"a/b?c=d&e=f#g %2F {key} é";

/// `URL` stands for the server.
fn home_with(server: &Server, destination: &str, step: &str) -> TestHome {
    let destination = destination.replace("URL", &server.url);
    TestHome::new(&format!(
        "review = 'none'\nactions = ['act']\n[destinations.api]\nkind = 'http'\n{destination}\n[[steps]]\nid = 'call'\nto = 'api'\n{step}\n"
    ))
}

fn seal(home: &TestHome, params: &Value) -> CommandOutput {
    home.draft(&json!({ "steps": [{ "id": "call", "params": params }] }), &[]);
    home.seal_draft(SLOT)
}

fn ok() -> Reply {
    Reply::json(200, &json!({ "data": { "link": "https://example.org/7" } }))
}

#[test]
fn no_value_adds_a_segment_a_key_or_a_field_and_each_keeps_its_type() {
    let server = Server::replying([ok()]);
    let destination = r#"method = "PATCH"
        url = "URL/items/{name}/size?q={name}&n={count}"
        json = { note = "Cost ${count}: {name}", size = "{count}", deep = [{ on = "{flag}", fixed = 1.5 }] }
        headers.X-Name = "{name}"
        result_url = "/data/link""#;
    let home = home_with(
        &server,
        destination,
        "params = { name.type = 'string', count.type = 'integer', flag.type = 'boolean' }",
    );
    seal(&home, &json!({ "name": HOSTILE, "count": 3, "flag": false })).assert_status("sealed");
    assert_eq!(home.run().assert_status("published").json_line()["url"], "https://example.org/7");

    let request = &server.requests()[0];
    assert_eq!(request.header("x-name"), Some(HOSTILE));
    let encoded = "x%22%2C%22admin%22%3Atrue%2C%22a%2Fb%3Fc%3Dd%26e%3Df%23g%20%252F%20%7Bkey%7D%20%C3%A9";
    assert_eq!(
        (&*request.method, &*request.path),
        ("PATCH", &*format!("/items/{encoded}/size?q={encoded}&n=3"))
    );
    assert_eq!(
        request.json(),
        json!({ "note": format!("Cost $3: {HOSTILE}"), "size": 3, "deep": [{ "on": false, "fixed": 1.5 }] })
    );
    assert_eq!(
        (request.header("content-type"), request.header("idempotency-key")),
        (Some("application/json"), None)
    );
}

#[test]
fn a_form_has_an_articles_parts_and_a_later_step_its_address() {
    let server = Server::replying([ok(), ok()]);
    let rest = format!(
        r#"destinations.blog = {{ kind = "http", url = "{0}/posts", form = {{ text = "{{body}}", tag = "{{tags}}" }}, result_url = "/data/link" }}
        destinations.cache = {{ kind = "http", method = "DELETE", url = "{0}?page={{steps.post.url}}", headers.X-Key = "{{key}}" }}
        steps = [{{ id = "post", to = "blog", send = "article" }}, {{ id = "purge", to = "cache" }}]"#,
        server.url
    );
    let home = TestHome::article_job(&rest);
    let content = json!({ "article": { "title": "News", "tags": ["a&b", "c"] } });
    home.draft(
        &json!({ "action": "act", "content": content }),
        &[("article", "## New\n\nx=1&y\n\n## Fixed\n")],
    );
    home.seal_draft(SLOT).assert_status("sealed");
    assert_snapshot!(home.executor(&["show", RUN]).stdout.split("\n\n").nth(1).unwrap(), @r#"
    ! post   will publish "News" to blog (http, http://127.0.0.1:[PORT]/posts)
             POST http://127.0.0.1:[PORT]/posts
             form: {"tag":"{tags}","text":"{body}"}
             method: POST
             its title is not sent to blog
             not retried if interrupted
    ! purge  will call cache (http, http://127.0.0.1:[PORT]?page={steps.post.url})
             DELETE http://127.0.0.1:[PORT]?page={steps.post.url}
             headers.X-Key: {key}
             method: DELETE
             not retried if interrupted
    "#);
    home.run().assert_status("published");

    let [post, purge] = &server.requests()[..] else { panic!("two requests") };
    assert_eq!(post.body, "text=%23%23+New%0A%0Ax%3D1%26y%0A%0A%23%23+Fixed&tag=a%26b&tag=c");
    assert_eq!(post.header("content-type"), Some("application/x-www-form-urlencoded"));
    assert_eq!(
        (&*purge.method, &*purge.path, &*purge.body),
        ("DELETE", "/?page=https%3A%2F%2Fexample.org%2F7", "")
    );
    assert_eq!((purge.header("x-key").map(str::len), purge.header("content-type")), (Some(64), None));
}

#[test]
fn a_job_that_needs_a_steps_address_must_say_where_the_response_has_it() {
    let server = Server::replying([]);
    let tells = "[[steps]]\nid = 'tell'\nto = 'chat'";
    let chat = "[destinations.chat]\nkind = 'http'\nurl = 'https://example.org/'";
    let note =
        format!("{tells}\nsend = 'note'\n{chat}\njson.text = '{{body}}'\n[artifacts.note]\nkind = 'message'");
    for later in [
        format!("{tells}\n{chat}\njson.link = '{{steps.call.url}}'"),
        format!("{tells}\nwhen = ['test', '-n', '{{steps.call.url}}']\n{chat}"),
        format!("{tells}\nwhen = ['test', '-n', '{{steps.call.url:json}}']\n{chat}"),
        format!("{note}\nkeywords.required = ['{{steps.call.url}}']"),
        format!("{note}\nafter = '{{steps.call.url}}'"),
    ] {
        let refused = home_with(&server, "url = 'URL'", &later).planner(&["check"]).assert_exit_code(2);
        assert!(refused.stderr.contains("this destination returns no address"), "{}", refused.stderr);
        home_with(&server, "url = 'URL'\nresult_url = '/link'", &later)
            .planner(&["check"])
            .assert_exit_code(0);
    }
}

#[test]
fn a_value_that_would_lead_elsewhere_is_refused_by_both_binaries() {
    let server = Server::replying([ok()]);
    let destination = "url = 'URL/items/{name}/close'\nheaders.X-Name = 'for {name}'";
    for value in ["..", ".", "", "a/../b", "..\\b", "a\r\nX-Admin: 1"] {
        let home = home_with(&server, destination, "params.name.type = 'string'");
        seal(&home, &json!({ "name": value })).assert_status("failed check_failed");
        seal(&home, &json!({ "name": "harmless" })).assert_status("sealed");
        home.edit(&format!("{RUN}/plan.json"), "\"harmless\"", &json!(value).to_string());
        home.reseal(RUN);
        home.run().assert_status("refused violates_plan");
    }
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn a_template_that_could_not_be_safe_or_useful_is_refused_with_its_key() {
    let cases = [
        "url = 'https://{name}.example.org/'",
        "url = 'https://example.org{name}'",
        "url = 'https://example.org/?{name}=1'",
        "url = 'https://example.org/{name}?token=abc'",
        "url = 'https://example.org/{name}/{other}'",
        "url = 'https://example.org/'",
        "url = 'https://example.org/'\njson = { '{name}' = 1 }",
        "url = 'https://example.org/{name}'\njson.day = 2027-01-04",
        "url = 'https://example.org/{name}'\njson.text = '{body}'",
        "url = 'https://example.org/{name}'\nheaders.Host = 'other.example'",
        "url = 'https://example.org/{name}'\nprobe = { url = 'https://example.org/?ref={key}', found = '' }",
        "url = 'https://example.org/{name}'\nprobe.url = 'https://example.org/{name}'",
        "url = 'https://example.org/{name}'\nprobe = { url = 'https://example.org/{name}', absent = [403] }",
    ];
    let server = Server::replying([]);
    let mut messages = MessageTable::default();
    for destination in cases {
        let home = home_with(&server, destination, "params.name.type = 'string'");
        messages.add(destination.replace('\n', "; "), &home.planner(&["check"]).assert_exit_code(2));
    }
    messages.add(
        "a parameter `key`",
        &home_with(&server, "url = 'https://example.org/{key}'", "params.key.type = 'string'")
            .planner(&["check"])
            .assert_exit_code(2),
    );
    let alerts = home_with(&server, "url = 'https://example.org/'", "");
    alerts.write(JOB, format!("notify.to = 'api'\n{}", alerts.read(JOB)));
    messages.add("alerts with no text", &alerts.planner(&["check"]).assert_exit_code(2));
    assert_snapshot!(messages);
}

#[test]
fn a_probe_says_absent_only_as_the_job_spells_it() {
    let list = |items: Value| Reply::json(200, &json!({ "items": items }));
    let answers = [
        (list(json!([{ "link": "https://example.org/7" }])), "published", 1),
        (list(json!([])), "published", 2),
        (Reply::text(410, ""), "published", 2),
        (Reply::text(404, ""), "in_doubt", 1),
        (list(Value::Null), "in_doubt", 1),
        (Reply::text(200, "<html>Sign in</html>"), "in_doubt", 1),
        (Reply::text(503, ""), "deferred unavailable", 1),
    ];
    for (answer, status, posts) in answers {
        let server = Server::start(move |request| match (&*request.method, request.number) {
            ("GET", _) => answer.clone(),
            (_, 0) => Reply::Drop,
            _ => ok(),
        });
        let destination = "url = 'URL/t?ref={key}'\nprobe = { url = 'URL/s?ref={key}', found = '/items', absent = [410] }\nlands_within = '10ms'";
        let home = home_with(&server, destination, "");
        seal(&home, &json!({})).assert_status("sealed");
        home.run();
        home.run().assert_status(status);
        assert_eq!(
            server.requests().iter().filter(|request| request.method == "POST").count(),
            posts,
            "{status}"
        );
    }
}

#[test]
fn its_templates_are_part_of_its_identity_and_their_order_is_not() {
    let server = Server::replying([ok()]);
    let destination = "url = 'URL/a'\nmethod = 'PUT'\nheaders.X-Team = 'ops'\njson = { a = 1, b = 2 }\nprobe = { url = 'URL/s', absent = [404] }";
    for (from, to) in [
        ("PUT", "POST"),
        ("method =", "idempotent = true\nmethod ="),
        ("ops", "sales"),
        ("b = 2", "b = 3"),
        ("/s'", "/t'"),
    ] {
        let home = home_with(&server, destination, "");
        seal(&home, &json!({})).assert_status("sealed");
        home.edit(JOB, from, to);
        home.run().assert_status("refused job_changed");
    }
    let home = home_with(&server, destination, "");
    seal(&home, &json!({})).assert_status("sealed");
    home.edit(JOB, "a = 1, b = 2", "b = 2, a = 1");
    home.run().assert_status("published");
}

#[test]
fn a_token_from_a_command_is_made_before_the_intent_and_is_kept_nowhere() {
    let server = Server::replying([Reply::text(422, "bad Bearer fresh-token-123")]);
    let home = home_with(&server, "url = 'URL'\nheaders.Authorization.command = ['./token']", "");
    seal(&home, &json!({})).assert_status("sealed");
    home.script("token", "echo half-a-secret; echo half-a-secret >&2; exit 3");
    assert_snapshot!(home.run().assert_status("deferred auth").stderr, @"
    error[auth]: step `call` was not sent to `api`: no secret in the output of `./token`: it exited with code 3; run it in the home to see why.
      Nothing has been sent.

    hint: provide the secret and run this again; cron and systemd pass on none of your shell's variables
      to resume: executor run digest/2027-01-04T070000Z
    ");

    // An executor that dies here has sent nothing, and leaves no doubt.
    home.script("token", "kill -9 $PPID");
    assert_eq!(home.run().code, None);
    home.script("token", "echo made >>tokens; echo Bearer fresh-token-123");
    home.executor(&["show", RUN]).assert_exit_code(0);
    home.run().assert_status("failed send_failed").assert_stderr_contains("bad [secret]");
    assert_eq!(
        (server.requests()[0].header("authorization"), home.lines_of("tokens").len()),
        (Some("Bearer fresh-token-123"), 1)
    );
    home.assert_not_stored("fresh-token-123");
}
