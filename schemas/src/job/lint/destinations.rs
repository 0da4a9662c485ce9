//! Lints `[destinations.NAME]`, and holds each step against the destinations that it may use.

use super::{
    LintError, LintResult, require,
    settings::{address, headers, variables},
};
use crate::{
    Name,
    job::{Argv, Artifact, Destination, Job, Step, Takes},
    placeholder,
};

pub(super) fn destination(name: &Name, destination: &Destination) -> LintResult {
    let key = |leaf: &str| format!("destinations.{name}.{leaf}");
    let settings = destination.settings();
    refuse_in(name, settings.lint())?;
    for (leaf, url) in &settings.web_addresses() {
        address(&key(leaf), url)?;
    }
    let is_named = |account: String| !account.trim().is_empty() && !account.contains(char::is_control);
    let hint = "write the user name that the token belongs to";
    require(settings.identity().account.is_none_or(is_named), &key("account"), "not a user name", hint)?;
    match destination {
        Destination::Webhook(webhook) => headers(&key("headers"), &webhook.headers),
        Destination::Command(command) => {
            command_line(&key("argv"), &command.argv)?;
            if let Some(probe) = &command.probe {
                command_line(&key("probe"), probe)?;
            }
            variables(&key("env"), &command.env)
        }
        _ => Ok(()),
    }
}

/// Whether a destination takes what a step sends.
pub(super) fn takes(job: &Job, step: &Step, name: &Name) -> LintResult {
    let destination = &job.destinations[name];
    let kind = destination.kind();
    let limits = destination.limits();
    let artifact = step.send.as_ref().and_then(|sent| job.artifacts.get(sent));
    let is_article = artifact.is_some_and(Artifact::is_article);
    let is_text = artifact.is_some();
    let is_edit = step.send.as_ref().is_some_and(|sent| job.edits.contains_key(sent));
    let lacks = match limits.takes {
        Takes::File if is_edit && !matches!(destination, Destination::Git(_)) => {
            Some(format!("text or data, and {kind} cannot apply an edit"))
        }
        Takes::File if step.send.is_none() => Some(format!("artifact for this {kind} to write")),
        Takes::Text if !is_text => Some(format!("article or message, which {kind} needs")),
        Takes::TextOrParams if !is_text && step.send.is_some() => {
            Some(format!("text, and {kind} takes no {}", if is_edit { "edit" } else { "data" }))
        }
        Takes::Article if !is_article => Some(format!("article, which {kind} needs")),
        _ => None,
    };
    let hint = r#"add an artifact, such as artifacts.article.kind = "article", and `send` it"#;
    refuse_in(
        name,
        lacks.map(|what| LintError::new("", format!("step `{}` sends no {what}", step.id), hint)),
    )?;
    let mut as_sent = step.clone();
    if step.send.as_ref().is_some_and(|sent| job.each(sent).is_some()) {
        // The others are for whoever writes the text.
        as_sent.params.retain(|param, _| destination.takes_param(param));
    }
    refuse_in(name, destination.settings().lint_step(&as_sent, is_article))?;

    let Some((sent, artifact)) = step.send.as_ref().zip(artifact) else { return Ok(()) };
    let key = |leaf: &str| format!("artifacts.{sent}.{leaf}");
    let least = artifact.characters().least();
    for length in &limits.lengths {
        let cause = format!("`{name}` takes at most {} {}", length.most, length.unit);
        require(least <= length.most, &key("characters"), cause, "lower `min`")?;
    }
    let Some(tags) = limits.tags else { return Ok(()) };
    let offered = &artifact.limits().tags;
    let cause = format!("`{name}` takes at most {} tags", tags.most);
    require(offered.count().least() <= tags.most, &key("tags"), cause, "lower `min`")?;
    for tag in offered.allowed.iter().flatten() {
        let cause = format!("`{name}` would refuse the tag `{tag}`");
        require((tags.accepts)(tag), &key("tags.allowed"), cause, format!("a tag there is {}", tags.shape))?;
    }
    Ok(())
}

/// Puts a destination's own flaw under its table. One with no key is about the whole of it.
fn refuse_in(name: &Name, error: Option<LintError>) -> LintResult {
    let Some(LintError { key, cause, hint }) = error else { return Ok(()) };
    Err(LintError::new(format!("destinations.{name}.{key}").trim_end_matches('.'), cause, hint))
}

/// Refuses a placeholder where its value would be run rather than read.
pub(super) fn command_line(key: &str, argv: &Argv) -> LintResult {
    let holds_placeholder = |word: &str| placeholder::find_in_argument(word).next().is_some();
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
