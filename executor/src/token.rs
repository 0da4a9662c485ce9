//! `executor token`: a reviewer's own token for the review page.

use handoff_cli::{Terminal, print};
use handoff_home::Home;
use handoff_schemas::Status;
use handoff_web::Reviewers;

#[derive(Debug, clap::Subcommand)]
pub enum TokenCommand {
    /// Make a reviewer's token, and print it once. It replaces any that they had
    Add {
        /// The name that their verdicts carry
        name: String,
    },
    /// End a reviewer's token at once
    Withdraw {
        /// As `executor token list` prints it
        name: String,
    },
    /// Print the names that have a token
    List,
}

pub fn token(terminal: &Terminal, command: &TokenCommand) -> anyhow::Result<Status> {
    let home = Home::open(&terminal.home)?;
    home.named_jobs(None)?;
    let file = home.paths().review_tokens_file();
    match command {
        TokenCommand::Add { name } => {
            let is_first = Reviewers::read(&file)?.is_none();
            let token = Reviewers::add(&file, name)?;
            if is_first {
                tracing::info!("From now on the page takes only such tokens, and not the shared one.");
            }
            print(token.reveal());
        }
        TokenCommand::Withdraw { name } => Reviewers::withdraw(&file, name)?,
        TokenCommand::List => Reviewers::read(&file)?.iter().flat_map(Reviewers::names).for_each(print),
    }
    Ok(Status::Finished)
}
