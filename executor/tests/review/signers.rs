//! A line of `allowed_signers` means here what it means to `ssh-keygen -Y verify`.

use handoff_test_support::{RUN, TestHome, assert_snapshot};

use crate::{assert_shows, assert_success, new_key, waiting_home};

const FILE: &str = "runs/digest/2027-01-04T070000Z/approvals/x.sig";

/// Signs on a copy, where no list can object.
fn sign(home: &TestHome, key: &str) {
    assert_success(home.shell(&format!(
        "rm -rf laptop; mkdir -p laptop {RUN}/approvals; cp -r {RUN} laptop/copy; rm -f laptop/copy/approvals/*
         (cd laptop && executor approve copy --key ../{key}) && cp laptop/copy/approvals/* {FILE}"
    )));
}

/// `cause` is empty for a list that allows the signature.
#[track_caller]
fn assert_agrees_with_ssh_keygen(home: &TestHome, list: &str, cause: &str) {
    home.write("allowed_signers", format!("{list}\n"));
    let verify = "ssh-keygen -Y verify -f allowed_signers -I editor@example.org -n handoff-verdict";
    let openssh = home.shell(&format!("tail -n 1 {FILE} | {verify} -s {FILE}"));
    assert_eq!(openssh.code == Some(0), cause.is_empty(), "{list}\n{openssh:#?}");
    let state = if cause.is_empty() { "approved and not yet sent" } else { "waiting for approval" };
    assert_shows(home, RUN, &[state, cause]);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn options_and_patterns_are_read_as_openssh_reads_them() {
    let home = waiting_home("approvers = \"allowed_signers\"").with_variable("TZ", "<+14>-14");
    let key = new_key(&home, "key", "ed25519");
    sign(&home, "key");
    let soon = home.shell("date -u -d '+2 hours' +%Y%m%d%H%M").stdout;
    let cases = [
        ("# reviewers\n\n  editor@example.org\tKEY it's \"a comment", ""),
        ("legal@example.org,editor@example.org KEY", ""),
        ("\"editor@example.org,The Editor\" KEY", ""),
        ("*@example.org KEY", ""),
        ("editor@example.org,!editor@* KEY", "names nobody"),
        ("editor@example.org NAMESPACES=\"git,handoff-*\" KEY", ""),
        ("editor@example.org namespaces=\"git\" KEY", "may not sign in the namespace"),
        ("editor@example.org namespaces=\"*,!handoff-verdict\" KEY", "may not sign in the namespace"),
        ("editor@example.org valid-after=\"20200101\",valid-before=\"29990101120000Z\" KEY", ""),
        ("editor@example.org valid-before=\"20200101Z\" KEY", "expired at 2020-01-01T00:00:00Z"),
        ("editor@example.org valid-after=\"29990101Z\" KEY", "is not valid until 2999"),
        ("editor@example.org valid-before=\"SOONZ\" KEY", ""),
        ("editor@example.org valid-before=\"SOON\" KEY", "expired at"),
        ("editor@example.org valid-before=\"20200101\" KEY\neditor@example.org KEY", ""),
        ("editor@example.org valid-before=\"2999-01-01\" KEY", "line 1: expected a time"),
        ("editor@example.org valid-before=29990101 KEY", "line 1: the only options are"),
        ("editor@example.org verify-required KEY", "line 1: the only options are"),
        ("editor@example.org namespaces=\"git\",namespaces=\"*\" KEY", "given twice"),
        ("editor@example.org cert-authority KEY", "is not in allowed_signers"),
        ("KEY editor@example.org", "must come before the key"),
        ("#editor@example.org KEY", "it lists no key"),
    ];
    for (list, cause) in cases {
        assert_agrees_with_ssh_keygen(&home, &list.replace("SOON", soon.trim()).replace("KEY", &key), cause);
    }

    home.write("allowed_signers", format!("\u{feff}editor@example.org {key}\r\nnonsense\r\n"));
    assert_shows(&home, RUN, &["Approved by editor@example.org", "allowed_signers, line 2: expected a name"]);
    let output = home.executor(&["check"]).assert_exit_code(2);
    assert_snapshot!(output.stderr, @"
    error[bad_job]: digest: approvers: allowed_signers, line 2: expected a name, any options, and a public key as it stands in a .pub file

    hint: docs/review.md shows how to write the list
    ");
    home.edit("allowed_signers", "nonsense", "");
    assert_snapshot!(assert_success(home.executor(&["check"])).stdout, @"
    digest: runs: ok: runs/digest can be written
    digest: ledger: ok: ledger/digest can be written
    digest: approvers: ok: allowed_signers can be read
    digest: destination `site` (directory): ok: public can be written
    ");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_certificate_counts_for_the_names_that_its_authority_may_give() {
    let home = waiting_home("approvers = \"allowed_signers\"");
    let list = format!("*@example.org cert-authority {}", new_key(&home, "authority", "ed25519"));
    new_key(&home, "key", "ed25519");
    let cases = [
        ("-s authority -n editor@example.org", ""),
        ("-s authority -n editor@example.org -V -1h:+1h", ""),
        ("-s authority -n editor@example.org -V -2h:-1h", "has expired"),
        ("-s authority -n editor@example.org -h", "is a host's"),
        ("-s authority -n editor@example.com", "names none of"),
        ("-s authority", "names none of"),
        ("-s key -n editor@example.org", "is not in allowed_signers"),
    ];
    for (options, cause) in cases {
        assert_success(home.shell(&format!("ssh-keygen -q -I id {options} key.pub")));
        sign(&home, "key-cert.pub");
        assert_agrees_with_ssh_keygen(&home, &list, cause);
    }
}
