//! The review server's guards, tried over a bare socket. `executor/tests/browser` has it as a reviewer sees it.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use handoff_test_support::{RUN, TestHome, assert_snapshot};

use crate::{
    assert_success, seal_of,
    server::{PAGE, ReviewServer, assert_response, cookie_in},
    waiting_home,
};

fn files(home: &TestHome) -> String {
    home.shell("find . -printf '%p %s %T@\n'").stdout
}

#[test]
fn every_route_needs_the_token_or_its_cookie() {
    let home = waiting_home("");
    let served = ReviewServer::start(&home, &[]);
    assert!(served.host.starts_with("127.0.0.1:"));
    let signed_in = served.ask(&format!("GET {PAGE}?token={}", served.token), &["Accept: text/html"], "");
    let cookie = cookie_in(&assert_response(signed_in, 303, "HttpOnly; SameSite=Lax\r\n"));
    for path in ["/", PAGE, &format!("{PAGE}/files/plan.json"), "/favicon.ico"] {
        for (query, header) in [("", "A: b"), ("?token=", "A: b"), ("?token=wrong", &format!("{cookie}x"))] {
            let answer =
                assert_response(served.ask(&format!("GET {path}{query}"), &[header], ""), 401, "Sign in");
            assert!(!answer.contains("This week") && !answer.contains(&served.token));
        }
    }
    assert_response(served.ask("GET /", &[&cookie], ""), 200, "This week");
    assert_response(served.ask(&format!("GET {PAGE}"), &[&cookie], ""), 200, "default-src 'none'");
}

#[test]
fn a_verdict_is_a_post_from_our_own_page_with_the_seal_that_it_showed() {
    let home = waiting_home("");
    let served = ReviewServer::start(&home, &[]);
    let form = format!("verdict=approve&by=editor&seal={}", seal_of(&home, RUN));
    let (cookie, origin) = (cookie_in(&served.get("/")), format!("Origin: http://{}", served.host));
    let (post, before) = (format!("POST {PAGE}"), files(&home));

    assert_response(served.ask(&post, &[&origin], &form), 401, "");
    for other in ["A: b", "Origin: null", "Origin: http://example.net", "Origin: http://127.0.0.1:1"] {
        assert_response(served.ask(&post, &[&cookie, other], &form), 403, "nothing was recorded");
    }
    for line in [&*post, "GET /"] {
        assert_response(
            served.ask(line, &[&cookie, "Host: example.net", "Origin: http://example.net"], &form),
            403,
            "",
        );
    }
    for method in ["GET", "HEAD"] {
        assert_response(served.ask(&format!("{method} {PAGE}?{form}"), &[&cookie, &origin], &form), 200, "");
    }
    assert_response(served.ask(&format!("PUT {PAGE}"), &[&cookie, &origin], &form), 405, "");
    assert_response(
        served.post(&format!("{form}&reason=The+price+is+wrong")),
        400,
        "an approval takes no reason",
    );
    assert_response(served.post("verdict=approve"), 400, "is not a seal");
    assert_response(served.post(&form.replace("approve", "reject")), 400, "needs a reason");
    assert_response(
        served.post(&format!("verdict=reject&reason=Kept+for+you&seal={}", "0".repeat(64))),
        409,
        "Kept for you",
    );
    assert_response(served.get("/"), 200, "One run needs you");
    assert_eq!(files(&home), before);

    assert_response(served.ask(&post, &[&cookie, &origin], &form), 303, "");
    home.run().assert_status("published");
    assert_response(served.get("/"), 200, "Nothing is waiting");
}

#[test]
fn a_slot_that_could_not_be_planned_is_in_the_inbox() {
    let home = crate::home_with_review(&format!(
        "{}\nschedule = \"@daily\"\ninputs.notes.file = \"absent.txt\"",
        crate::SITE
    ));
    home.planner(&["tick", "--now", "2027-01-04T00:00:00Z"]).assert_status("failed input_failed");
    let inbox = assert_response(ReviewServer::start(&home, &[]).get("/"), 200, "2027-01-04T000000Z.failed-1");
    assert!(inbox.contains("Planning failed") && inbox.contains("absent.txt"));
}

#[test]
fn the_page_says_when_a_rejection_has_not_reached_the_ledger() {
    const WARNING: &str = "is not in the ledger yet";
    let reject = |home: &TestHome| {
        let served = ReviewServer::start(home, &[]);
        assert_response(
            served.post(&format!("verdict=reject&reason=No&seal={}", seal_of(home, RUN))),
            303,
            "",
        );
        served.get(PAGE)
    };
    assert!(!assert_response(reject(&waiting_home("")), 200, "a rejection lasts").contains(WARNING));

    let home = waiting_home("");
    home.write("handoff.toml", "ledger = { postgres = { file = 'not-for-reviewers' } }");
    let page = assert_response(reject(&home), 200, WARNING);
    assert!(page.contains("can still send the run") && !page.contains("a rejection lasts"), "{page}");
    let output = crate::reject(&home, "No.");
    assert_snapshot!(output.stderr, @"
    Rejected seal [SEAL]. But the rejection is not in the ledger: the ledger's database: no secret in the file not-for-reviewers: No such file or directory (os error 2).
    It stops only executors that read this folder, and a host with its own copy can still send the run. To stop every host, run `executor reject digest/2027-01-04T070000Z` where the database can be reached.
    ");
}

#[test]
fn the_server_never_signs() {
    let home = waiting_home("approvers = \"allowed_signers\"");
    let served = ReviewServer::start(&home, &[]);
    let seal = seal_of(&home, RUN);
    let page =
        assert_response(served.get(PAGE), 200, &format!(" approve digest/2027-01-04T070000Z --seal {seal}"));
    assert!(!page.contains("name=\"verdict\""));
    assert_response(served.post(&format!("verdict=approve&seal={seal}")), 400, "it is not signed");
    assert!(!home.path(RUN).join("approvals").exists());
}

#[test]
fn no_path_leaves_the_runs_folder() {
    let home = waiting_home("");
    assert_success(
        home.shell(&format!("cp -r {RUN} outside; ln -s ../../outside runs/digest/2027-02-01T070000Z")),
    );
    let served = ReviewServer::start(&home, &[]);
    assert_response(served.get(&format!("{PAGE}/files/article.raw.md")), 200, "text/plain");
    for path in [
        "/runs/digest/2027-02-01T070000Z",
        "/runs/../outside",
        "/runs/%2e%2e/outside",
        "/jobs/digest.toml",
        &format!("{PAGE}/files/../../../jobs/digest.toml"),
        &format!("{PAGE}/files/{}", home.path("jobs/digest.toml").display()),
    ] {
        assert_response(served.get(path), 404, "Nothing here");
    }
    assert_response(served.get("/"), 200, "One run needs you");
}

#[test]
fn a_token_file_outlasts_a_restart_and_stays_out_of_the_log() {
    let home = waiting_home("");
    let first = ReviewServer::start(&home, &["--token-file", "token"]);
    assert_eq!((&*first.token, &*home.shell("stat -c %a token").stdout), ("", "600\n"));
    let cookie = cookie_in(&first.ask(&format!("GET /?token={}", home.read("token").trim()), &[], ""));
    drop(first);
    assert_response(
        ReviewServer::start(&home, &["--token-file", "token"]).ask("GET /", &[&cookie], ""),
        200,
        "This week",
    );
    assert_response(ReviewServer::start(&home, &[]).ask("GET /", &[&cookie], ""), 401, "");

    home.write("token", "guessable");
    let output = home.executor(&["serve", "--token-file", "token"]).assert_exit_code(2);
    assert_snapshot!(output.stderr, @"
    error[usage]: token: a token is 20 to 256 letters, digits, - and _

    hint: name a file that does not exist yet, in a folder that does, and a token is made for it
    ");
}

#[test]
fn a_proxy_may_serve_it_at_review_url() {
    let home = waiting_home("");
    home.write("handoff.toml", "review_url = \"https://ops.example.org/review\"");
    let served = ReviewServer::start(&home, &[]);
    let (host, origin) = ("Host: ops.example.org", "Origin: https://ops.example.org");
    let inbox = served.ask(&format!("GET /review/?token={}", served.token), &[host], "");
    let cookie = cookie_in(&assert_response(inbox, 200, "SameSite=Lax; Secure"));
    let form = format!("verdict=approve&seal={}", seal_of(&home, RUN));
    assert_response(served.ask(&format!("POST /review{PAGE}"), &[host, origin, &cookie], &form), 303, "");
    assert_response(served.ask(&format!("POST {PAGE}"), &[origin, &cookie], &form), 303, "");
}

#[test]
fn a_bad_request_or_a_broken_job_stops_nothing_else() {
    let home = waiting_home("");
    home.write("jobs/broken.toml", "promt = 1");
    let served = ReviewServer::start(&home, &[]);
    let _silent = TcpStream::connect(&served.host).unwrap();
    assert_response(served.send("\0\0\0\r\n\r\n"), 400, "");
    assert_response(served.send("GET / HTTP/1.1\r\n\r\n"), 403, "");
    assert_response(served.send(&format!("GET / HTTP/1.1\r\nA: {}", "a".repeat(100_000))), 431, "");
    assert_response(served.send("POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n"), 413, "");
    let chunk = format!("50000\r\n{}", "a".repeat(0x50000));
    assert_response(
        served.send(&format!("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{chunk}")),
        413,
        "",
    );
    assert!(assert_response(served.get("/"), 200, "jobs/broken.toml:1").contains("This week"));

    home.edit(&format!("{RUN}/article.raw.md"), "You can", "Nobody can");
    assert!(!assert_response(served.get(PAGE), 409, "article.raw.md has changed").contains("Nobody can"));
    let taken = home.executor(&["serve", "--listen", &served.host]);
    assert_snapshot!(taken.stderr, @"
    error[usage]: cannot listen on 127.0.0.1:[PORT]: Address already in use (os error 98)

    hint: give a free address, such as --listen 127.0.0.1:[PORT]; port 0 picks one
    ");
    assert_eq!(taken.code, Some(2));
}

#[test]
fn clients_that_never_finish_lose_their_places() {
    let home = waiting_home("");
    let served = ReviewServer::start(&home, &[]);
    let begin = |start: &str| {
        let mut stream = TcpStream::connect(&served.host).unwrap();
        stream.write_all(start.as_bytes()).map(|()| stream).unwrap()
    };
    let answer = |mut stream: TcpStream| {
        let mut answer = String::new();
        stream.read_to_string(&mut answer).map(|_| answer).unwrap()
    };
    let half_a_body = begin("POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nverdict");
    let half_heads: Vec<_> = (1..256).map(|_| begin("GET / HTTP/1.1\r\n")).collect();
    assert_eq!(answer(begin("")), "");

    assert_response(answer(half_a_body), 408, "");
    assert!(half_heads.into_iter().map(answer).all(|answer| answer.is_empty()));
    assert_response(served.get("/"), 200, "This week");
}
