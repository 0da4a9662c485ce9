//! A command's man page.

use std::io;

use clap::Command;
use clap_mangen::{
    Man,
    roff::{Roff, roman},
};

use crate::{File, commands::examples_and_rest};

pub(crate) fn page(command: &Command) -> File {
    let source = concat!("Handoff ", env!("CARGO_PKG_VERSION"));
    let man = Man::new(command.clone()).source(source).manual("Handoff");
    let mut text = Vec::new();
    render(&man, command, &mut text).expect("memory can be written");
    (format!("man/man1/{}", man.get_filename()), String::from_utf8_lossy(&text).into_owned())
}

/// `Man::render` would run the lines of the examples together.
fn render(man: &Man, command: &Command, text: &mut Vec<u8>) -> io::Result<()> {
    man.render_title(text)?;
    man.render_name_section(text)?;
    man.render_synopsis_section(text)?;
    man.render_description_section(text)?;
    man.render_options_section(text)?;
    if command.has_subcommands() {
        man.render_subcommands_section(text)?;
    }
    let (examples, rest) = examples_and_rest(command);
    let mut roff = Roff::new();
    roff.control("SH", ["EXAMPLES"]).control("EX", []).text([roman(examples)]).control("EE", []);
    if !rest.is_empty() {
        roff.control("SH", ["NOTES"]).text([roman(rest)]);
    }
    roff.control("SH", ["SEE ALSO"])
        .text([roman("planner(1), executor(1), and the manual in /usr/share/doc/handoff")]);
    roff.to_writer(text)
}
