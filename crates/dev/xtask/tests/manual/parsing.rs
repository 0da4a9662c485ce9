//! Every call of either binary in the manual is given to the real argument parser.

use clap::error::ErrorKind;
use handoff_e2e::{Form, code_of};
use handoff_manual::command_lines;
use handoff_test_support::{SLOT, TestHome};

use crate::pages;

/// Cuts at a shell's operators, and leaves out comments.
fn simple_commands(line: &str) -> Vec<&str> {
    let (mut commands, mut start, mut quote) = (Vec::new(), 0, None);
    for (at, c) in line.char_indices().chain([(line.len(), '#')]) {
        match (quote, c) {
            (Some(open), _) => quote = quote.filter(|_| c != open),
            (None, '"' | '\'') => quote = Some(c),
            (None, '|' | '&' | ';' | '(' | ')' | '<' | '>' | '#') => {
                commands.push(&line[start..at]);
                start = at + 1;
                if c == '#' {
                    break;
                }
            }
            (None, _) => {}
        }
    }
    commands
}

/// The words from `planner` or `executor` on, if it is the program and not some other program's argument.
fn call_in(command: &str) -> Option<Vec<String>> {
    let mut words = shlex::split(command)?;
    let name = |word: &str| word.rsplit('/').next().unwrap_or_default().to_owned();
    let is_called_by = |before: &[String]| match before {
        [.., last] if last == "--" => true,
        [first, ..] => {
            ["sudo", "exec", "env", "time", "do", "then", "if", "*"].contains(&&**first)
                || first.contains('=')
        }
        [] => true,
    };
    let is_binary =
        |at: &usize| ["planner", "executor"].contains(&&*name(&words[*at])) && is_called_by(&words[..*at]);
    let mut call = words.split_off((0..words.len()).find(is_binary)?);
    call[0] = name(&call[0]);
    Some(call).filter(|call| call.len() > 1)
}

/// A mention in a sentence, like a call with `…` in it, may leave out what is required.
fn parse(call: &[String], is_mention: bool) -> Result<(), clap::Error> {
    let (mut words, mut is_partial) = (Vec::<&str>::new(), is_mention);
    for word in call {
        match word.trim_matches(['[', ']']) {
            "…" | "..." if words.last().is_some_and(|last| !last.starts_with("--")) => is_partial = true,
            "T" | "TIME" => words.push(SLOT),
            "D" | "PERIOD" => words.push("1d"),
            "NAME" if words.ends_with(&["--example"]) => words.push("deploy"),
            "N" => words.push("1"),
            word => words.push(word),
        }
    }
    let binary =
        command_lines().into_iter().find(|binary| binary.get_name() == words[0]).expect("one of the two");
    let lacks_a_value = words.last().is_some_and(|last| last.starts_with("--"));
    binary.try_get_matches_from(words).map(drop).or_else(|error| match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => Ok(()),
        ErrorKind::InvalidValue if is_partial && lacks_a_value => Ok(()),
        ErrorKind::MissingRequiredArgument
        | ErrorKind::MissingSubcommand
        | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
            if is_partial =>
        {
            Ok(())
        }
        _ => Err(error),
    })
}

/// Each call's line, with the parser's complaint if it has one.
fn calls(page: &str) -> Vec<(usize, Option<String>)> {
    let mut found = Vec::new();
    for code in code_of(page) {
        let prompt = match &code.form {
            Form::Block { language, .. } if language == "console" => "$ ",
            Form::Block { language, .. } if !["sh", "ini", "cron"].contains(&&**language) => continue,
            _ => "",
        };
        let text = code.text.replace("\\\n", " ");
        let typed = text.lines().filter_map(|line| line.strip_prefix(prompt));
        for call in typed.flat_map(simple_commands).filter_map(call_in) {
            let complaint = parse(&call, code.form == Form::Inline).err();
            found.push((code.line, complaint.map(|error| format!("{}\n{error}", call.join(" ")))));
        }
    }
    found
}

#[test]
fn every_call_in_the_manual_parses() {
    let (mut count, mut complaints) = (0, String::new());
    for (path, page) in pages() {
        for (line, complaint) in calls(&page) {
            count += 1;
            complaints.extend(complaint.map(|complaint| format!("{path}:{line}: {complaint}\n")));
        }
    }
    assert!(complaints.is_empty() && count > 100, "of {count} calls:\n{complaints}");
}

#[test]
fn a_wrong_call_is_found_wherever_it_stands() {
    for page in [
        "Run `executor lsit`.",
        "| a |\n| --- |\n| `planner plan JOB \\| executor run - --dry` |",
        "```sh\nexecutor resolve RUN   # no answer\n```",
        "```sh\nrun=$(planner plan digest --slot monday | jq -r .run)\n```",
        "```sh\nsudo -u handoff-executor /usr/bin/executor \\\n  stauts\n```",
        "```console\n$ executor prune --older-than 'a while'\n```",
        "```ini\nExecStart=/usr/local/bin/executor serve --port 1\n```",
    ] {
        assert_eq!(calls(page).into_iter().filter_map(|(_, complaint)| complaint).count(), 1, "{page}");
    }
}

#[test]
fn every_job_in_the_manual_passes() {
    let mut checked = 0;
    for (path, page) in pages() {
        for job in code_of(&page).iter().filter(|code| code.text.starts_with("# jobs/")) {
            let output = TestHome::new(&job.text).planner(&["check"]);
            assert_eq!(output.code, Some(0), "{path}:{}: {}", job.line, output.stderr);
            checked += 1;
        }
    }
    assert!(checked >= 2);
}
