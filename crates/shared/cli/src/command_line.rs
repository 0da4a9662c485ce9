//! Reading the command line, and the examples in its help.

use std::process::ExitCode;

use clap::{Command, FromArgMatches, error::ErrorKind};
use handoff_schemas::{Code, Problem, Status, result::Line};

use crate::{exit_code, print_json};

/// Wrong usage is reported like any other problem.
pub fn parse<T: FromArgMatches>(command: Command) -> Result<T, ExitCode> {
    command.try_get_matches().and_then(|matches| T::from_arg_matches(&matches)).map_err(|error| {
        // With the stream closed, the exit code is all that is left to say it.
        let _ = error.print();
        if !error.use_stderr() {
            return ExitCode::SUCCESS;
        }
        if error.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
            let text = error.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            print_json(&Line::stopped(None, Problem::new(Code::Usage, cause, "see --help")));
        }
        exit_code([Status::Error])
    })
}

/// Ends each subcommand's help with the paragraphs of `examples` that call it, unless it has its own.
pub fn with_examples(command: Command, examples: &str) -> Command {
    let name = command.get_name().to_owned();
    add_examples(command, &name, examples)
}

fn add_examples(command: Command, typed: &str, examples: &str) -> Command {
    command.mut_subcommands(|subcommand| {
        let typed = format!("{typed} {}", subcommand.get_name());
        let subcommand = add_examples(subcommand, &typed, examples);
        if subcommand.get_after_help().is_some() {
            return subcommand;
        }
        let calls_it = |line: &str| !line.starts_with('#') && line.contains(&typed);
        let own = examples.trim_end().split("\n\n").filter(|example| example.lines().any(calls_it));
        let own: Vec<_> = own.map(|example| example.replace('\n', "\n  ")).collect();
        subcommand.after_help(format!("Examples:\n  {}", own.join("\n\n  ")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subcommand_shows_the_examples_that_call_it_unless_it_has_its_own() {
        let examples = "# Before tool list\ntool run a\n\ntool list\n\ntool run b\n\ntool show\n";
        let subcommands = [Command::new("run"), Command::new("list"), Command::new("show").after_help("own")];
        let command = with_examples(Command::new("tool").subcommands(subcommands), examples);
        let help = |name: &str| command.find_subcommand(name).unwrap().get_after_help().unwrap().to_string();
        assert_eq!(help("run"), "Examples:\n  # Before tool list\n  tool run a\n\n  tool run b");
        assert_eq!(help("list"), "Examples:\n  tool list");
        assert_eq!(help("show"), "own");
    }
}
