//! With `approvers`, only signatures count. Every key and signature here is OpenSSH's own.

use handoff_test_support::{RUN, TestHome, assert_snapshot, repository};

use crate::{JOB, approve, assert_shows, assert_success, new_key, waiting_home};

const APPROVERS: &str = "approvers = \"allowed_signers\"";

/// A waiting run, and the keys `editor` and `legal`, which are on its list.
fn home_with_approvers(keys: &str) -> TestHome {
    let home = waiting_home(&format!("{APPROVERS}\n{keys}"));
    let line = |name| format!("{name}@example.org {}\n", new_key(&home, name, "ed25519"));
    home.write("allowed_signers", ["editor", "legal"].map(line).concat());
    home
}

#[track_caller]
fn sign(home: &TestHome, key: &str) -> String {
    let line = assert_success(home.executor(&["approve", RUN, "--key", key])).json_line();
    line["file"].as_str().expect("the line names the file").to_owned()
}

/// Runs the block of docs/review.md that holds these words.
#[track_caller]
fn as_the_docs_say(home: &TestHome, words: &str, variables: &str) {
    let docs = std::fs::read_to_string(repository().join("docs/review.md")).expect("the page exists");
    let mut blocks = docs.split("```").filter_map(|block| block.strip_prefix("sh\n"));
    let block = blocks.find(|block| block.contains(words)).expect("the page has such a block");
    assert_success(home.shell(&format!("set -e; RUN={RUN}; {variables}\n{block}")));
}

#[test]
#[ignore = "needs ssh-keygen"]
fn each_kind_of_key_signs_what_ssh_keygen_verifies() {
    for kind in ["ed25519", "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521", "rsa -b 2048"] {
        let home = waiting_home(APPROVERS);
        home.write("allowed_signers", format!("editor@example.org {}", new_key(&home, "key", kind)));
        as_the_docs_say(&home, "-Y verify", &format!("FILE={}", sign(&home, "key")));
        assert_shows(&home, RUN, &["Approved by editor@example.org (signed with SHA256:"]);
        home.run().assert_status("published");
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn verdicts_made_with_ssh_keygen_as_the_docs_say_count() {
    let home = home_with_approvers("");
    as_the_docs_say(&home, r#""verdict":"approve""#, "KEY=editor");
    assert_shows(&home, RUN, &["approved and not yet sent"]);
    as_the_docs_say(&home, r#""verdict":"reject""#, "KEY=legal");
    let output = home.run().assert_status("refused rejected");
    assert_snapshot!(output.stderr, @r#"
    error[rejected]: the run was rejected by legal@example.org ("Too long.").
      Nothing has been sent.

    hint: a rejection lasts. To make a new run for review, run one of:
      planner repair digest/2027-01-04T070000Z    # seals a saved edit, or else gives the model the reason
      executor edit digest/2027-01-04T070000Z    # your own correction
    "#);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_verdict_that_would_not_count_is_not_written() {
    let home = home_with_approvers("");
    new_key(&home, "stranger", "ed25519");
    let output = home.executor(&["approve", RUN]).assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: the job asks for a signature, and no SSH agent holds a key that it allows

    hint: name a key with --key FILE: a private key, or the .pub of one that the agent holds
    ");
    let output = home.executor(&["reject", RUN, "--reason", "No."]).assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: the job asks for a signature, and no SSH agent holds a key that it allows

    hint: name a key with --key FILE: a private key, or the .pub of one that the agent holds
    ");
    let output = home.executor(&["approve", RUN, "--key", "stranger"]).assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: this verdict would count for nothing: its key, [FINGERPRINT], is not in allowed_signers

    hint: sign with a key that the job's `approvers` file allows: --key FILE
    ");
    let output = home.executor(&["approve", RUN, "--key", "absent"]).assert_status("error usage");
    assert_snapshot!(output.stderr, @r#"
    error[usage]: could not sign with "absent": No such file or directory (os error 2)

    hint: name a key with --key FILE: a private key, or the .pub of one that the agent holds
    "#);
    home.executor(&["approve", RUN, "--key", JOB])
        .assert_status("error usage")
        .assert_stderr_contains("ssh-keygen refused");
    assert!(!home.path(RUN).join("approvals").exists());
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_forged_or_copied_signature_counts_for_nothing_and_show_says_why() {
    let home = home_with_approvers("");
    let good = home.read(&sign(&home, "editor"));
    let (armour, statement) = good.split_at(good.find('{').unwrap());
    home.write("statement", statement);
    home.seal_draft("2027-01-11T07:00:00Z").assert_status("sealed");
    let other = assert_success(home.executor(&["approve", "digest/2027-01-11T070000Z", "--key", "editor"]))
        .json_line();
    let other = home.read(other["file"].as_str().unwrap());
    let cases = [
        (statement.to_owned(), "it is not signed"),
        (statement.replace("approve", "reject"), "it is not signed"),
        (good.replace("\"editor\"", "\"legal\""), "was changed after it was signed"),
        (good.replace("\"approve\"", "\"reject\""), "was changed after it was signed"),
        (other.clone(), "it is for another run"),
        (other[..other.find('{').unwrap()].to_owned() + statement, "it is forged"),
        (armour.to_owned(), "not over an approval of this run"),
        (good.replacen("U1NI", "AAAA", 1), "its signature cannot be read"),
        (
            home.shell("ssh-keygen -q -Y sign -f editor -n git <statement").stdout + statement,
            "namespace \"git\"",
        ),
    ];
    assert_success(home.shell(&format!("rm {RUN}/approvals/*")));
    for (file, cause) in cases {
        home.write(&format!("{RUN}/approvals/x"), file);
        assert_shows(&home, RUN, &["waiting for approval", "approvals/x counts for nothing", cause]);
    }
    home.run().assert_status("waiting");
    home.write(&format!("{RUN}/approvals/x"), format!("\u{feff}{}", good.trim().replace('\n', " \r\n")));
    home.run().assert_status("published");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn two_approvals_need_two_people() {
    let home = home_with_approvers("approvals = 2");
    let (spare, editor) = (new_key(&home, "spare", "ed25519"), home.read("editor.pub"));
    let more = format!("ed@example.org,editor@example.org {spare}\nalias@example.org {editor}");
    home.write("allowed_signers", home.read("allowed_signers") + &more);
    assert_success(home.shell(&format!("cp {} {RUN}/approvals/again.sig", sign(&home, "editor"))));
    let output = assert_success(home.executor(&["approve", RUN, "--key", "spare"]));
    assert_snapshot!(output.stderr, @"Approved seal [SEAL]. It has 1 of 2 approvals, and waits for another person.");
    assert_shows(&home, RUN, &["waiting for approval (1 of 2)", "this person counts once"]);
    home.run().assert_status("waiting");
    sign(&home, "legal");
    home.run().assert_status("published");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn the_stricter_version_of_the_job_binds() {
    let home = home_with_approvers("approvals = 2");
    home.edit(JOB, &format!("{APPROVERS}\napprovals = 2"), "");
    home.executor(&["approve", RUN]).assert_status("error usage");
    sign(&home, "editor");
    let output = home.run().assert_status("waiting");
    assert_snapshot!(output.stderr, @"
    waiting: the job asks for review (approvals: 1 of 2), and the run expires at [TIME].
      Nothing has been sent.

    hint: read it with `executor show digest/2027-01-04T070000Z`, then run one of:
      executor approve digest/2027-01-04T070000Z
      executor reject digest/2027-01-04T070000Z
    ");

    home.write("newer", format!("editor@example.org {}", home.read("editor.pub")));
    sign(&home, "legal");
    home.edit(JOB, "prompt =", "approvers = \"newer\"\nprompt =");
    let output = home.run().assert_status("waiting");
    assert_snapshot!(output.stderr, @r#"
    waiting: the job asks for review (approvals: 1 of 2), and the run expires at [TIME].
      "approve-legal@example.org-[HASH].sig" counts for nothing: its key, [FINGERPRINT], is not in newer.
      Nothing has been sent.

    hint: read it with `executor show digest/2027-01-04T070000Z`, then run one of:
      executor approve digest/2027-01-04T070000Z
      executor reject digest/2027-01-04T070000Z
    "#);

    let home = waiting_home("");
    approve(&home, RUN);
    home.edit(JOB, "prompt =", &format!("{APPROVERS}\nprompt ="));
    let output = home.run().assert_status("waiting");
    assert_snapshot!(output.stderr, @r#"
    waiting: the job asks for review, and the run expires at [TIME].
      allowed_signers: No such file or directory (os error 2).
      "approve-editor-1553cc62ff24.json" counts for nothing: it is not signed, and the job names `approvers`.
      Nothing has been sent.

    hint: read it with `executor show digest/2027-01-04T070000Z`, then run one of:
      executor approve digest/2027-01-04T070000Z
      executor reject digest/2027-01-04T070000Z
    "#);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_resealed_folder_cannot_bring_its_own_keys() {
    let home = waiting_home("");
    home.write("runs/keys", format!("editor@example.org {}", new_key(&home, "stranger", "ed25519")));
    home.edit(&format!("{RUN}/job.toml"), "prompt =", "approvers = \"runs/keys\"\nprompt =");
    home.reseal(RUN);
    let output = home.executor(&["approve", RUN, "--key", "stranger"]).assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: this verdict would count for nothing: its key, [FINGERPRINT], is not in runs/keys
      runs/keys: only the sealed job names it, and it is not one of the operator's files in the home

    hint: sign with a key that the job's `approvers` file allows: --key FILE
    ");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn the_agent_signs_with_the_key_that_is_on_the_list() {
    let home = home_with_approvers("approvals = 2");
    new_key(&home, "stranger", "ed25519");
    let with_agent = |script: &str| home.shell(&format!("ssh-agent sh -c '{script}'"));
    let output =
        with_agent(&format!("ssh-add -q editor legal; executor approve {RUN}")).assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: the job asks for a signature, and the SSH agent holds 2 keys that may be meant

    hint: name a key with --key FILE: a private key, or the .pub of one that the agent holds
    ");
    assert_success(with_agent(&format!("ssh-add -q stranger editor; rm editor; executor approve {RUN}")));
    with_agent(&format!("ssh-add -q legal; rm legal; executor approve {RUN} --key legal.pub"))
        .assert_status("sealed");
    home.run().assert_status("published");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_key_with_a_passphrase_signs_a_copy_on_a_laptop() {
    let (home, laptop) = (home_with_approvers(""), TestHome::empty());
    let (run, key) = (home.path(RUN), home.path("editor"));
    assert_success(laptop.shell(&format!(
        "cp -r {} copy; cp {} key; ssh-keygen -p -N sesame -f key",
        run.display(),
        key.display()
    )));
    laptop.script("ask.sh", "echo sesame");
    assert_success(
        laptop.shell("SSH_ASKPASS=./ask.sh SSH_ASKPASS_REQUIRE=force executor approve copy --key key"),
    );
    assert_shows(&laptop, "copy", &["was not checked against a list"]);
    assert_success(laptop.shell(&format!("cp -r copy/approvals {}", run.display())));
    home.run().assert_status("published");
}
