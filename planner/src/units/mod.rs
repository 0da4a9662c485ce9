//! `planner units`: what systemd or cron needs to run a home's two ticks. It installs nothing.

mod cron;
mod deployment;
mod systemd;

use std::{fs, path::PathBuf};

use anyhow::Context;
use deployment::Deployment;
use handoff_cli::{Terminal, print};
use handoff_home::Home;
use handoff_schemas::{Name, Status, text::shell_word};

use crate::error::UsageError;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  planner units --setup | sudo sh
  sudo planner units --out /etc/systemd/system
  planner units --cron | sudo tee /etc/cron.d/handoff")]
pub struct UnitsOptions {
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

pub fn units(terminal: &Terminal, options: &UnitsOptions) -> anyhow::Result<Status> {
    let deployment = Deployment::of_home(&Home::open(&terminal.home)?, options)?;
    if let Some(folder) = &options.out {
        for (name, text) in systemd::units(&deployment) {
            let path = folder.join(name);
            let context = || UsageError::new(path.display(), "systemd's own folder needs root");
            fs::create_dir_all(folder).with_context(context)?;
            fs::write(&path, text).with_context(context)?;
            tracing::info!("wrote {}", path.display());
        }
        tracing::info!("\nStart them with:\n  {}", systemd::start_command(&deployment));
        return Ok(Status::Finished);
    }
    let text = if options.cron || options.crontab {
        cron::lines(&deployment, options.cron)
    } else if options.setup {
        setup(&deployment)
    } else {
        systemd::units(&deployment)
            .map(|(name, text)| format!("# /etc/systemd/system/{name}\n{text}"))
            .join("\n")
    };
    print(text.trim_end());
    Ok(Status::Finished)
}

fn setup(deployment: &Deployment) -> String {
    let mut particulars = String::new();
    for (account, other, variable) in [
        (&deployment.planner, &deployment.executor, "planner"),
        (&deployment.executor, &deployment.planner, "executor"),
    ] {
        // A pinned input's secret is read by both, and stays as the operator has it.
        let own = account.secret_files.difference(&other.secret_files);
        particulars.extend(own.map(|file| format!("only_for \"${variable}\" {}\n", shell_word(file))));
    }
    let published = deployment
        .published_folders
        .iter()
        .map(|folder| format!("publishes_in {}\n", shell_word(folder)))
        .collect();
    let words = [
        ("home", &deployment.home),
        ("runs", &deployment.runs),
        ("ledger", &deployment.ledger),
        ("secrets", &deployment.secrets),
        ("group", &deployment.name),
        ("planner", &deployment.planner.user),
        ("executor", &deployment.executor.user),
        ("planner_program", &deployment.planner.program),
        ("executor_program", &deployment.executor.program),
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
