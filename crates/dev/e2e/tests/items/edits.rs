//! A model's replacements become a patch.

use handoff_e2e::can_reply;
use handoff_test_support::{MessageTable, RUN, SLOT, TestHome, assert_snapshot};
use serde_json::{Value, json};

use crate::fixture::home_with;

fn editing(file: &[u8], edits: &[(&str, &str)]) -> TestHome {
    let home = home_with(
        r#"prompt = "Bring it up to date."
        actions = ["act"]
        inputs.notes.file = "notes.md"
        artifacts.change = { kind = "edit", files = { "notes.md" = "inputs.notes" }, lines.max = 4 }
        destinations.site = { kind = "git", remote = "site.git" }"#,
    );
    home.write("notes.md", file);
    let edit =
        |(find, replace): &(&str, &str)| json!({ "file": "notes.md", "find": find, "replace": replace });
    can_reply(&home, "change", json!({ "edits": edits.iter().map(edit).collect::<Value>() }));
    home
}

#[test]
fn a_file_keeps_its_line_ends_however_the_model_writes_them() {
    let cases = [
        ("a\nb\n", ("a\nb", "a\r\nc"), "a\nc\n"),
        ("\u{feff}a\r\nb\r\n", ("a\nb", "z\na\nb"), "\u{feff}z\r\na\r\nb\r\n"),
        ("a\r\nb\nc\r\n", ("c", "d"), "a\r\nb\nd\r\n"),
        ("a\nb", ("b", "c"), "a\nc"),
        ("a\n", ("", "b"), "a\nb\n"),
        ("a\r\nb", ("", "c\n"), "a\r\nb\r\nc\r\n"),
        ("", ("", "a\n"), "a\n"),
    ];
    for (old, edit, new) in cases {
        let home = editing(old.as_bytes(), &[edit]);
        home.plan().assert_status("sealed");
        home.shell(&format!("git apply --whitespace=nowarn {RUN}/change.patch")).assert_silent();
        assert_eq!(home.read("notes.md"), new, "{old:?}");
    }
}

#[test]
fn the_model_is_told_why_its_replacements_cannot_be_made() {
    let cases: [(&[u8], _); 6] = [
        (b"a\nb\n", ("c", "d")),
        (b"a\na\n", ("a", "b")),
        (b"a\n", ("a", "a")),
        (b"a\n", ("a", "1\n2\n3\n4")),
        (b"a\n", ("a", "a\u{202e}b")),
        (b"caf\xe9\n", ("", "a")),
    ];
    let mut messages = MessageTable::default();
    for (file, edit) in cases {
        let output =
            editing(file, &[edit]).planner(&["-q", "plan", "digest", "--slot", SLOT]).assert_exit_code(1);
        messages.add_text(format!("{edit:?}"), output.json_line()["error"]["message"].as_str().unwrap());
    }
    assert_snapshot!(messages);
}
