//! `executor serve`: starts the review server, and gives it the two ways in which it may write.

use std::{
    io::{IsTerminal, stdout},
    path::{Path, PathBuf},
};

use handoff_cli::{Terminal, print, tell};
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::{Problem, Status};
use handoff_status::{
    JobWorld, World,
    review::{CorrectionRequest, VerdictRequest},
};
use handoff_web::{Backend, Reviewers, Server, ServerConfig, Token};

#[derive(Debug, clap::Args)]
pub struct ServeOptions {
    /// HOST:PORT, or a port on loopback. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8479")]
    listen: String,
    /// Keep the token in this file, so that reviewers stay signed in across restarts. It is made if absent
    #[arg(long, value_name = "FILE", env = "HANDOFF_TOKEN_FILE")]
    token_file: Option<PathBuf>,
}

/// Returns only if it cannot start.
pub fn serve(terminal: &Terminal, options: &ServeOptions) -> anyhow::Result<Status> {
    let home = Home::open(&terminal.home)?;
    let token = match &options.token_file {
        Some(file) => Token::load_or_create(file)?,
        None => Token::generate()?,
    };
    let config = ServerConfig {
        home: &terminal.home,
        listen: &options.listen,
        review_url: home.shared().review_url.as_deref(),
        token: token.clone(),
    };
    let server = Server::bind(config, RealBackend)?;
    if !server.address().ip().is_loopback() {
        tell(
            "warning: other hosts can reach this address, and it has no TLS. Put an HTTPS proxy in front of it.",
        );
    }
    let query = match &options.token_file {
        _ if Reviewers::read(&home.paths().review_tokens_file())?.is_some() => {
            tracing::info!("The review page asks each reviewer for their own token.");
            String::new()
        }
        // A token that outlasts a restart must not reach a service's log.
        Some(file) if !stdout().is_terminal() => {
            tracing::info!("The review page asks for the token that is in {}.", file.display());
            String::new()
        }
        _ => {
            tracing::info!(
                "The review page is at this address. Whoever has it can read and review every run."
            );
            format!("?token={}", token.reveal())
        }
    };
    for url in server.urls() {
        print(&format!("{url}{query}"));
    }
    server.run()
}

struct RealBackend;

impl Backend for RealBackend {
    fn world<'a>(&self, home: &'a Home) -> Box<dyn JobWorld + 'a> {
        Box::new(RealWorld::new(home))
    }

    fn record_verdict(
        &self,
        world: &dyn World,
        folder: &Path,
        request: &VerdictRequest<'_>,
    ) -> Result<PathBuf, Problem> {
        let recorded = handoff_execution::record_verdict(world, folder, request)?;
        Ok(recorded.file)
    }

    fn record_correction(
        &self,
        world: &dyn World,
        folder: &Path,
        request: &CorrectionRequest<'_>,
    ) -> Result<PathBuf, Problem> {
        Ok(handoff_execution::record_correction(world, folder, request)?.file)
    }
}
