//! What the pages say of a home that has a past, and who they say has spoken.

use handoff_test_support::{ARTICLE, RUN, SLOT, TestHome};

use crate::{
    JOB, REPAIR, approve, assert_shows, assert_success, new_key, seal_of,
    server::{PAGE, ReviewServer, assert_response, cookie_in},
    waiting_home,
};

fn command_in(page: &str, verb: &str) -> String {
    let mut commands = page.split("<pre class=\"command\">").skip(1).filter_map(|rest| rest.split_once('<'));
    commands.find(|(command, _)| command.contains(verb)).expect("the page shows it").0.to_owned()
}

fn post_as(served: &ReviewServer, cookie: &str, path: &str, form: &str) -> String {
    served.ask(&format!("POST {path}"), &[cookie, &format!("Origin: http://{}", served.host)], form)
}

fn add_token(home: &TestHome, name: &str) -> String {
    assert_success(home.executor(&["token", "add", name])).stdout.trim().to_owned()
}

#[test]
fn a_reviewers_own_token_names_them_until_it_is_withdrawn() {
    let home = waiting_home("");
    let served = ReviewServer::start(&home, &[]);
    let shared = cookie_in(&served.get("/"));
    let token = add_token(&home, "iOS desk");
    add_token(&home, "editor");
    assert_eq!(home.executor(&["token", "list"]).stdout.lines().count(), 2);
    assert!(!home.read("review-tokens").contains(&token));
    assert_response(served.ask("GET /", &[&shared], ""), 401, "Sign in");

    let cookie = cookie_in(&served.ask(&format!("GET /?token={token}"), &[], ""));
    let form = format!("verdict=approve&by=editor&seal={}", seal_of(&home, RUN));
    assert_response(post_as(&served, &cookie, PAGE, &form), 303, "");
    assert_shows(&home, RUN, &["Approved by iOS desk"]);

    assert_success(home.executor(&["token", "withdraw", "iOS desk"]));
    assert_response(served.ask("GET /", &[&cookie], ""), 401, "Sign in");
    home.executor(&["token", "withdraw", "iOS desk"]).assert_exit_code(2);
}

#[test]
fn two_rejections_with_no_name_are_two_and_the_repair_shows_both() {
    let home = waiting_home("");
    let served = ReviewServer::start(&home, &[]);
    for reason in ["Too+long", "Wrong+price"] {
        let form = format!("verdict=reject&reason={reason}&seal={}", seal_of(&home, RUN));
        assert_response(served.post(&form), 303, "");
    }
    assert_eq!(home.names(&format!("{RUN}/approvals")).len(), 2);
    home.planner(&["repair", RUN, "--from", "draft"]).assert_status("sealed");
    for settings in ["", "ledger = { postgres = { file = 'not-for-reviewers' } }"] {
        home.write("handoff.toml", settings);
        let page = assert_response(served.get(&format!("/{REPAIR}")), 200, "Too long");
        assert!(page.contains("Wrong price"), "{settings}: {page}");
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_shown_command_works_in_any_folder_and_a_pasted_rejection_needs_a_reason() {
    let home = waiting_home("approvers = \"allowed_signers\"");
    home.write("allowed_signers", format!("editor@example.org {}\n", new_key(&home, "editor", "ed25519")));
    let page = ReviewServer::start(&home, &[]).get(PAGE);
    let paste = |verb: &str, more: &str| {
        let command = command_in(&page, verb);
        assert!(command.contains(&format!("--seal {}", seal_of(&home, RUN))), "{command}");
        home.shell(&format!("key=$PWD/editor; cd /; {command} --key $key {more} </dev/null"))
    };
    for more in ["", "--reason TEXT"] {
        paste(" reject ", more).assert_exit_code(2).assert_stderr_contains("reason");
    }
    assert_success(paste(" approve ", ""));
    home.run().assert_status("published");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_published_run_keeps_the_approval_that_counted_then() {
    let home = waiting_home("approvers = \"allowed_signers\"");
    home.write("allowed_signers", format!("editor@example.org {}\n", new_key(&home, "editor", "ed25519")));
    assert_success(home.executor(&["approve", RUN, "--key", "editor"]));
    home.run().assert_status("published");
    home.edit("allowed_signers", "ssh-ed25519", "valid-before=\"20200101\" ssh-ed25519");
    let shown = assert_shows(&home, RUN, &["Approved by editor@example.org"]);
    let page = assert_response(ReviewServer::start(&home, &[]).get(PAGE), 200, "editor@example.org");
    assert!(!shown.contains("counts for nothing") && !page.contains("counts for nothing"), "{shown}");
}

#[test]
fn a_published_run_shows_what_left_then() {
    let home = waiting_home("");
    approve(&home, RUN);
    home.run().assert_status("published");
    home.edit(JOB, "path = \"public\"", "path = \"elsewhere\"");
    let page = assert_response(ReviewServer::start(&home, &[]).get(PAGE), 200, "Exactly what left");
    assert!(page.contains("public/") && !page.contains("elsewhere"), "{page}");
}

#[test]
fn a_yes_under_a_broken_job_is_not_said_to_be_sent_next() {
    let home = waiting_home("");
    home.write(JOB, format!("promt = 1\n{}", home.read(JOB)));
    let said = approve(&home, RUN).stderr;
    assert!(said.contains("jobs/digest.toml") && !said.contains("The next tick sends it"), "{said}");
    let served = ReviewServer::start(&home, &[]);
    let page = assert_response(served.get(PAGE), 200, "until its job's file is mended");
    assert!(!page.contains("The next tick sends it"));
    assert!(!assert_response(served.get("/"), 200, "jobs/digest.toml:1").contains("Nothing is waiting"));
}

#[test]
fn a_slot_that_is_planned_again_by_hand_leaves_the_inbox() {
    let keys = "schedule = \"@daily\"\ninputs.notes.file = \"notes.txt\"";
    let home = crate::verdicts::with_model(keys);
    home.remove("notes.txt");
    let slot = "2027-01-05T00:00:00Z";
    home.planner(&["tick", "--now", slot]).assert_status("failed input_failed");
    let served = ReviewServer::start(&home, &[]);
    assert_response(served.get("/"), 200, "notes.txt");
    assert_response(served.get("/runs/digest/2027-01-05T000000Z.failed-1"), 200, "notes.txt");

    home.write("notes.txt", "News.");
    home.planner(&["plan", "digest", "--slot", slot]).assert_status("sealed");
    let inbox = served.get("/");
    assert!(!inbox.contains("notes.txt"), "{inbox}");
}

#[test]
fn a_wrong_home_is_said_at_the_top() {
    let home = waiting_home("");
    let served = ReviewServer::start(&home, &[]);
    assert_success(home.shell("mv jobs gone; mv runs also-gone"));
    let inbox = served.get("/");
    assert!(inbox.contains("--home") && !inbox.contains("Nothing is waiting"), "{inbox}");
}

#[test]
fn a_rejection_in_a_doubt_says_what_cannot_be_recalled_and_what_is_stopped() {
    let home = crate::verdicts::two_steps("kill -9 $PPID", "true");
    approve(&home, RUN);
    home.run();
    home.run().assert_status("in_doubt");
    let said = crate::reject(&home, "No.").stderr;
    assert!(said.contains("`first`") && said.contains("`post`"), "{said}");
    let page = assert_response(ReviewServer::start(&home, &[]).get(PAGE), 200, "cannot recall");
    assert!(!page.contains("will publish"), "{page}");
}

#[test]
fn a_doubt_asks_for_the_address_that_a_later_step_needs() {
    let home = crate::home_with_review(
        r#"destinations.first = { kind = "command", argv = ["sh", "-c", "kill -9 $PPID"] }
destinations.then = { kind = "command", argv = ["echo", "{steps.post.url}"] }
steps = [{ id = "post", to = "first", send = "article" }, { id = "tell", to = "then" }]"#,
    )
    .sealed();
    approve(&home, RUN);
    home.run();
    home.run().assert_status("in_doubt");
    assert_response(ReviewServer::start(&home, &[]).get(PAGE), 200, "--done --url");
}

#[test]
fn a_paused_home_promises_no_repair_and_one_made_by_hand_ends_the_wait() {
    let home = waiting_home("");
    assert_success(home.executor(&["pause", "--reason", "Moving."]));
    home.executor(&["edit", RUN, "--title", "New"]).assert_stderr_contains("no tick does so yet");
    let served = ReviewServer::start(&home, &[]);
    assert!(!assert_response(served.get(PAGE), 200, "until the pause ends").contains("next tick repairs"));
    assert_response(served.get("/"), 200, "the planner is to repair it");
    home.planner(&["repair", RUN]).assert_status("sealed");
    assert!(!served.get("/").contains("the planner is to repair it"));
}

#[test]
fn a_search_ignores_letter_case_and_accents() {
    let home = crate::home_with_review(crate::SITE);
    home.draft_article("Niños en Málaga", ARTICLE);
    home.seal_draft(SLOT).assert_status("sealed");
    let served = ReviewServer::start(&home, &[]);
    for (words, count) in [("NINOS", 1), ("ma%CC%81laga+ni%C3%B1os", 1), ("sevilla", 0)] {
        let line = format!("GET /jobs/digest?q={words}&token={}", served.token);
        assert_response(served.ask(&line, &[], ""), 200, &format!(">{count} found"));
    }
}
