//! `planner units`: what systemd or cron needs to run a home's two ticks. It installs nothing.

mod cron;
mod site;
mod systemd;

use std::{fs, path::PathBuf};

use handoff_cli::{Terminal, print};
use handoff_home::Home;
use handoff_schemas::{Code, Name, Problem, Status, text::shell_word};
use site::Site;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  planner units --setup | sudo sh
  sudo planner units --out /etc/systemd/system
  planner units --cron | sudo tee /etc/cron.d/handoff")]
pub struct Options {
    /// Print a file for /etc/cron.d, with a user for each binary
    #[arg(long, group = "form")]
    cron: bool,
    /// Print lines for your own crontab, where both binaries run as you
    #[arg(long, group = "form")]
    crontab: bool,
    /// Print a script that makes the two users, and gives each its folders
    #[arg(long, group = "form")]
    setup: bool,
    /// Write the systemd units into this folder, rather than print them
    #[arg(long, group = "form", value_name = "DIR")]
    out: Option<PathBuf>,
    /// Names the units, the group and /etc/NAME. Give each home on a host its own
    #[arg(long, default_value = "handoff")]
    name: Name,
    /// By default NAME-planner
    #[arg(long, value_name = "USER")]
    planner_user: Option<Name>,
    /// By default NAME-executor
    #[arg(long, value_name = "USER")]
    executor_user: Option<Name>,
    /// Where both binaries are. By default, beside this one
    #[arg(long, value_name = "DIR")]
    binaries: Option<PathBuf>,
}

pub fn units(terminal: &Terminal, options: &Options) -> Result<Status, Problem> {
    let site = Site::survey(&Home::open(&terminal.home)?, options)?;
    if let Some(folder) = &options.out {
        for (name, text) in systemd::units(&site) {
            let path = folder.join(name);
            fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)).map_err(|error| {
                Problem::new(
                    Code::Usage,
                    format!("{}: {error}", path.display()),
                    "systemd's own folder needs root",
                )
            })?;
            tracing::info!("wrote {}", path.display());
        }
        tracing::info!("\nStart them with:\n  {}", systemd::start_command(&site));
        return Ok(Status::Finished);
    }
    let text = if options.cron || options.crontab {
        cron::lines(&site, options.cron)
    } else if options.setup {
        setup(&site)
    } else {
        systemd::units(&site).map(|(name, text)| format!("# /etc/systemd/system/{name}\n{text}")).join("\n")
    };
    print(text.trim_end());
    Ok(Status::Finished)
}

fn setup(site: &Site) -> String {
    let mut particulars = String::new();
    for (role, other, variable) in
        [(&site.planner, &site.executor, "planner"), (&site.executor, &site.planner, "executor")]
    {
        // A pinned input's secret is read by both, and stays as the operator has it.
        let own = role.secret_files.difference(&other.secret_files);
        particulars.extend(own.map(|file| format!("only_for \"${variable}\" {}\n", shell_word(file))));
    }
    let published = site
        .published_folders
        .iter()
        .map(|folder| format!("publishes_in {}\n", shell_word(folder)))
        .collect();
    let words = [
        ("home", &site.home),
        ("runs", &site.runs),
        ("ledger", &site.ledger),
        ("secrets", &site.secrets),
        ("group", &site.name),
        ("planner", &site.planner.user),
        ("executor", &site.executor.user),
        ("planner_program", &site.planner.program),
        ("executor_program", &site.executor.program),
    ];
    let values = words.map(|(name, word)| (name, shell_word(word)));
    fill(
        include_str!("../../templates/units/setup.txt"),
        values.into_iter().chain([("particulars", particulars), ("published", published)]),
    )
}

fn fill(template: &str, values: impl IntoIterator<Item = (&'static str, String)>) -> String {
    values
        .into_iter()
        .fold(template.to_owned(), |text, (name, value)| text.replace(&format!("{{{{{name}}}}}"), &value))
}
