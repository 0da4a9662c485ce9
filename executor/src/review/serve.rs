//! `executor serve`: its options, and what it says as it starts.

use std::{
    io::{IsTerminal, stdout},
    path::PathBuf,
};

use handoff_cli::{Terminal, print, tell};
use handoff_schemas::{Problem, Status};
use handoff_web::{Server, Token};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// HOST:PORT, or a port on loopback. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8479")]
    listen: String,
    /// Keep the token in this file, so that reviewers stay signed in across restarts. It is made if absent
    #[arg(long, value_name = "FILE", env = "HANDOFF_TOKEN_FILE")]
    token_file: Option<PathBuf>,
}

/// Returns only if it cannot start.
pub fn run(Options { listen, token_file }: Options, terminal: &Terminal) -> Result<Status, Problem> {
    let token = token_file.as_deref().map_or_else(Token::fresh, Token::kept_in)?;
    let server = Server::bind(&terminal.home, &listen, token.clone())?;
    if !server.address().ip().is_loopback() {
        tell(
            "warning: other hosts can reach this address, and it has no TLS. Put an HTTPS proxy in front of it.",
        );
    }
    // A token that lasts must not reach a service's log.
    let kept_back = token_file.filter(|_| !stdout().is_terminal());
    let query = match kept_back {
        Some(file) => {
            tracing::info!("The review page asks for the token that is in {}.", file.display());
            String::new()
        }
        None => {
            tracing::info!(
                "The review page is at this address. Whoever has it can read and review every run."
            );
            format!("?token={}", token.reveal())
        }
    };
    server.urls().iter().for_each(|url| print(&format!("{url}{query}")));
    server.run()
}
