//! The only code that writes to stdout and stderr. No failure to write stops a command.

use std::{
    io::{self, ErrorKind, Write, stderr, stdout},
    sync::{
        Once,
        atomic::{AtomicBool, Ordering},
    },
};

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use handoff_schemas::{check::is_hidden, json};

static ANSWER_WAS_LOST: AtomicBool = AtomicBool::new(false);

/// Prints for a person, even under `--quiet`.
pub fn tell(text: &str) {
    to_stderr(escape(text));
}

/// Prints paragraphs that each open with a label, in colour where that is welcome.
pub(crate) fn tell_labelled(paragraphs: &[(AnsiColor, &str, &str)]) {
    let is_plain = AutoStream::choice(&stderr()) == ColorChoice::Never;
    let paragraphs = paragraphs.iter().map(|(colour, label, text)| {
        let style = if is_plain { Style::new() } else { colour.on_default().bold() };
        format!("{style}{label}:{style:#} {}", escape(text))
    });
    to_stderr(paragraphs.collect::<Vec<_>>().join("\n\n"));
}

/// Prints a reading command's answer. If it is cut short, as by a full disk, the command fails.
pub fn print(text: &str) {
    if to_stdout(&(escape(text) + "\n")).is_err() {
        ANSWER_WAS_LOST.store(true, Ordering::Relaxed);
    }
}

/// The exit code must go on saying what became of a run, so a line that is lost is only warned of.
pub fn print_json(value: &impl serde::Serialize) {
    let as_units =
        |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    // `to_stdout` has warned of a failure.
    let _ = to_stdout(&replace_hidden(&json::line(value), as_units));
}

pub(crate) fn answer_was_lost() -> bool {
    ANSWER_WAS_LOST.load(Ordering::Relaxed)
}

/// In one write, since a tick's workers share the stream.
fn to_stderr(text: String) {
    // There is nowhere left to report that stderr is closed.
    let _ = stderr().write_all((text + "\n").as_bytes());
}

fn to_stdout(text: &str) -> io::Result<()> {
    static WARNING: Once = Once::new();
    let written = stdout().write_all(text.as_bytes());
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            WARNING.call_once(|| tell(&format!("warning: stdout could not be written: {error}")));
            Err(error)
        }
        _ => Ok(()),
    }
}

pub fn escape(text: &str) -> String {
    replace_hidden(text, |c| c.escape_default().collect())
}

fn replace_hidden(text: &str, spell: impl Fn(char) -> String) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) { shown.push_str(&spell(c)) } else { shown.push(c) }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_would_steer_a_terminal_is_spelt_out() {
        assert_eq!(escape("\u{1b}[2Jgone \u{202e}txet"), r"\u{1b}[2Jgone \u{202e}txet");
        assert_eq!(escape("two\nlines, naïve"), "two\nlines, naïve");
    }
}
