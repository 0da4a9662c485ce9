//! Lints `[destinations.NAME]`.

use super::{
    Linted, require,
    settings::{address, headers, variables},
};
use crate::{
    Name,
    job::{Argv, Destination, Directory, Setting},
    placeholder::{self, Placeholder},
    text,
};

/// Set by Handoff on every webhook request.
const RESERVED_HEADERS: [&str; 6] = [
    "content-length",
    "content-type",
    "idempotency-key",
    "webhook-id",
    "webhook-signature",
    "webhook-timestamp",
];

pub(super) fn destination(name: &Name, destination: &Destination) -> Linted {
    let key = |leaf: &str| format!("destinations.{name}.{leaf}");
    match destination {
        Destination::Directory(Directory { url: None, .. }) => Ok(()),
        Destination::Directory(Directory { url: Some(url), .. }) => {
            for (range, found) in placeholder::find(url) {
                let known =
                    matches!(&found, Placeholder::Param(part) if Directory::URL_PARTS.contains(&&**part));
                let hint = text::suggest(url[range].trim_matches(['{', '}']), Directory::URL_PARTS);
                require(known, &key("url"), "unknown placeholder", hint)?;
            }
            address(&key("url"), url)
        }
        Destination::Webhook(webhook) => {
            if let Setting::Plain(url) = &webhook.url {
                address(&key("url"), url)?;
            }
            for header in webhook.headers.keys() {
                let free = !RESERVED_HEADERS.contains(&header.to_lowercase().as_str());
                require(free, &key(&format!("headers.{header}")), "Handoff sets this header", "remove it")?;
            }
            headers(&key("headers"), &webhook.headers)
        }
        Destination::Command(command) => {
            command_line(&key("argv"), &command.argv)?;
            command.probe.iter().try_for_each(|probe| command_line(&key("probe"), probe))?;
            variables(&key("env"), &command.env)
        }
    }
}

/// Refuses a placeholder where its value would be run rather than read.
fn command_line(key: &str, argv: &Argv) -> Linted {
    let holds_placeholder = |word: &str| placeholder::find(word).next().is_some();
    require(
        !holds_placeholder(argv.program()),
        key,
        "the program cannot be a placeholder",
        "name the program",
    )?;

    let is_shell = |word: &&String| {
        matches!(word.rsplit('/').next(), Some("sh" | "bash" | "dash" | "zsh" | "ksh" | "fish"))
    };
    let takes_script =
        |word: &&String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    let after_shell = argv.iter().skip_while(|word| !is_shell(word));
    let script = after_shell.skip_while(|word| !takes_script(word)).find(|word| !word.starts_with('-'));
    require(
        script.is_none_or(|script| !holds_placeholder(script)),
        key,
        "a placeholder inside a shell script would let the model write shell code",
        r#"pass it as an argument: ["sh", "-c", "deploy \"$1\"", "sh", "{param}"]"#,
    )
}
