//! Runs each page's marked blocks in order, in an empty folder. `docs/development.md` says how to mark one.

use std::thread;

use handoff_e2e::{Code, Form, Shell, can_reply, canned_model, code_of};
use serde_json::json;
use wildmatch::WildMatchPattern;

use crate::pages;

/// Gives whichever home the reader is in the canned model, before the planner looks for one.
const PLANNER: &str = r#"planner() {
    local home=${HANDOFF_HOME:-.}
    if [ -d "$home/jobs" ] && ! grep -qs '^\[model' "$home/handoff.toml"; then
        echo "$canned_model" >>"$home/handoff.toml"
    fi
    command planner "$@"
}"#;

pub fn reader_shell() -> Shell {
    let shell = Shell::new(&[]);
    let table = shlex::try_quote(&canned_model(&shell)).expect("it is text").into_owned();
    assert_eq!(shell.enter(&format!("canned_model={table}\n{PLANNER}")).code, Some(0));
    can_reply(&shell, "decision", json!({ "content": { "article": { "title": "This week" } } }));
    // A page's job may have sources or not, and its input may have any name.
    let cited = r#"{"section_1": [{"sources": ["%s"], "text": "There is news this week."}]}"#;
    let script = format!(
        r#"prompt=$(cat)
        first=$(echo "$prompt" | sed -n 's/^\[\([a-z]*#1\)\].*/\1/p')
        case $prompt in *'Now write'*) ;; *) exec cat "$(dirname "$0")/decision" ;; esac
        if [ -n "$first" ]; then printf '{cited}' "$first"; else cat "$(dirname "$0")/article"; fi"#
    );
    shell.script("model/answer", &script);
    let sections = json!({
        "section_1": "You can now search inside the files that you have attached to a note, and you can export any of your reports as a CSV file.",
        "section_2": "The reminders no longer arrive an hour late when the clocks change, and a file with an accent in its name no longer causes a crash.",
    });
    can_reply(&shell, "article", sections);
    shell
}

/// Holds commands to their `# exits N`, and to the lines that are shown under them.
fn enter(shell: &Shell, commands: &str, shown: &[&str]) -> Result<(), String> {
    let stated = commands.lines().last().and_then(|last| last.split_once("# exits "));
    let code =
        stated.map_or(Some(0), |(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
    let output = shell.enter(&format!("exec 2>&1\n{commands}"));
    if output.code != code {
        return Err(format!("{commands}\nexited {:?}:\n{}", output.code, output.stdout));
    }
    let mut printed = output.stdout.lines();
    let is_missing = |line: &&&str| {
        let pattern = WildMatchPattern::<'…', '\0'>::new(line.trim());
        !["", "…"].contains(&line.trim()) && !printed.any(|found| pattern.matches(found.trim()))
    };
    shown
        .iter()
        .find(is_missing)
        .map_or(Ok(()), |line| Err(format!("{commands}\ndid not print {line:?}:\n{}", output.stdout)))
}

fn follow_block(shell: &Shell, language: &str, text: &str) -> Result<(), String> {
    match language {
        "sh" => enter(shell, text, &[]),
        "console" => {
            format!("\n{}", text.replace("\\\n", " ")).split("\n$ ").skip(1).try_for_each(|exchange| {
                let lines: Vec<_> = exchange.lines().collect();
                enter(shell, lines[0], &lines[1..])
            })
        }
        _ => {
            let path = text.lines().next().and_then(|first| first.strip_prefix("# "));
            let path = path.ok_or("a file's first line must name it, as `# jobs/x.toml` does")?;
            enter(shell, &format!("mkdir -p \"$(dirname {path})\"; cat >{path} <<'END'\n{text}END"), &[])
        }
    }
}

/// The number of blocks that were run.
fn follow(page: &str) -> Result<usize, String> {
    let to_run = |code: Code| match code.form {
        Form::Scene => Some(("sh".into(), code.text, code.line)),
        Form::Block { language, is_marked: true } => Some((language, code.text, code.line)),
        Form::Block { .. } | Form::Inline => None,
    };
    let blocks: Vec<_> = code_of(page).into_iter().filter_map(to_run).collect();
    if !blocks.is_empty() {
        let shell = reader_shell();
        for (language, text, line) in &blocks {
            follow_block(&shell, language, text).map_err(|fault| format!("{line}: {fault}"))?;
        }
    }
    Ok(blocks.len())
}

#[test]
fn every_page_does_what_it_shows() {
    let pages = pages();
    let followed: Vec<_> = thread::scope(|scope| {
        let readers: Vec<_> = pages.iter().map(|(path, page)| (path, scope.spawn(|| follow(page)))).collect();
        readers.into_iter().map(|(path, reader)| (path, reader.join().unwrap())).collect()
    });
    let faults =
        followed.iter().filter_map(|(path, ended)| Some(format!("{path}:{}\n", ended.as_ref().err()?)));
    let faults: String = faults.collect();
    assert!(faults.is_empty(), "{faults}");
    assert!(followed.iter().flat_map(|(_, ended)| ended).sum::<usize>() >= 10);
}

#[test]
fn the_tutorial_has_no_command_that_is_not_run() {
    let (_, tutorial) = pages().into_iter().find(|(path, _)| path == "docs/tutorial.md").unwrap();
    let is_left_out =
        |code: &Code| matches!(&code.form, Form::Block { language, is_marked: false } if language != "toml");
    assert_eq!(code_of(&tutorial).into_iter().find(is_left_out).map(|code| code.line), None);
}

#[test]
fn a_page_that_shows_what_does_not_happen_fails() {
    let page = |exchange: &str| {
        follow(&format!("<!-- run: mkdir a; cd a; word=one -->\n```console run\n{exchange}\n```"))
    };
    assert_eq!(page("$ echo $word two; pwd\none …\n…/a\n$ exit 4  # exits 4"), Ok(2));
    for wrong in ["$ echo one\ntwo", "$ echo one; echo two\ntwo\none", "$ false | true", "$ true  # exits 4"]
    {
        assert!(page(wrong).is_err(), "{wrong}");
    }
}
