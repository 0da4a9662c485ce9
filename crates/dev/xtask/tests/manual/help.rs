use handoff_manual::{command_lines, with_subcommands};
use handoff_test_support::TestHome;

#[test]
fn every_command_shows_an_example_of_itself_and_explains_every_argument() {
    let home = TestHome::empty();
    for command in command_lines().into_iter().flat_map(with_subcommands) {
        let typed = command.get_bin_name().unwrap_or(command.get_name());
        let help = home.shell(&format!("{typed} --help")).stdout;
        let examples = help.split_once("\nExamples:\n").map(|(_, examples)| examples).unwrap_or_default();
        assert!(examples.contains(typed), "add an example of `{typed}` to examples.txt:\n{help}");
        let unexplained = command.get_arguments().find(|argument| argument.get_help().is_none());
        assert_eq!(unexplained, None, "{typed}");
    }
}
