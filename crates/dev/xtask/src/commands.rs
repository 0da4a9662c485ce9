//! A binary's page of the reference.

use clap::{Arg, Command, builder::PossibleValue};
use handoff_schemas::text::list;

use crate::{as_markdown, table};

/// A binary and every command under it, each knowing its full name.
pub fn with_subcommands(binary: Command) -> Vec<Command> {
    fn flatten(command: &Command) -> Vec<Command> {
        [command.clone()].into_iter().chain(command.get_subcommands().flat_map(flatten)).collect()
    }
    let mut binary = binary.disable_help_subcommand(true);
    binary.build();
    flatten(&binary)
}

/// The examples that end a command's help, and the words after them.
pub(crate) fn examples_and_rest(command: &Command) -> (String, String) {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let mut lines = help.lines().skip_while(|line| *line == "Examples:").peekable();
    let mut examples = Vec::new();
    while let Some(line) = lines.next_if(|line| line.is_empty() || line.starts_with("  ")) {
        examples.push(line.strip_prefix("  ").unwrap_or(line));
    }
    (examples.join("\n").trim_end().into(), lines.collect::<Vec<_>>().join("\n"))
}

pub(crate) fn page(binary: Command) -> String {
    let of_all: Vec<_> = binary.get_arguments().map(|argument| argument.get_id().clone()).collect();
    let sections = with_subcommands(binary).into_iter().enumerate().map(|(index, mut command)| {
        let is_shown = |argument: &&Arg| {
            argument.get_id() != "help" && (index == 0 || !of_all.contains(argument.get_id()))
        };
        let rows: Vec<_> = command.get_arguments().filter(is_shown).map(row).collect();
        let usage = command.render_usage().to_string();
        let (examples, rest) = examples_and_rest(&command);
        let section = format!(
            "{} {}\n\n{}.\n\n```text\n{}\n```\n{}\n```sh\n{examples}\n```\n\n{}",
            if index == 0 { "#" } else { "##" },
            command.get_bin_name().unwrap_or(command.get_name()),
            as_markdown(&command.get_about().map(ToString::to_string).unwrap_or_default()),
            usage.trim_start_matches("Usage: "),
            table(["argument", "meaning"], &rows),
            as_markdown(&rest),
        );
        format!("{}\n", section.trim_end())
    });
    sections.collect::<Vec<_>>().join("\n")
}

fn row(argument: &Arg) -> [String; 2] {
    let mut sentences = vec![as_markdown(&argument.get_help().map(ToString::to_string).unwrap_or_default())];
    sentences.extend(argument.get_env().map(|name| format!("Also `{}`", name.display())));
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        sentences.extend(
            (!values.is_empty())
                .then(|| format!("One of {}", list(values.iter().map(PossibleValue::get_name)))),
        );
        let defaults = argument.get_default_values().iter();
        sentences.extend(defaults.map(|value| format!("By default `{}`", value.display())));
    }
    let short = argument.get_short().map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
    [format!("{short}`{argument}`"), sentences.join(". ") + "."]
}
