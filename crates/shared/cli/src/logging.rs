//! Prints `tracing` events on stderr: `info!` is progress for a person, and `debug!` is what `-v` adds.

use std::fmt::{self, Write};

use tracing::{Event, Level, Metadata, Subscriber, field::Field, level_filters::LevelFilter};
use tracing_subscriber::{
    filter::Targets,
    layer::{Context, Layer, SubscriberExt},
};

use crate::{Terminal, tell};

impl Terminal {
    /// `usual` is the command's own level. `RUST_LOG` overrides that, and `--quiet` or `--verbose` both.
    pub fn start_logging(&self, usual: LevelFilter) {
        let filter = self.log_filter(usual, std::env::var("RUST_LOG").ok().as_deref());
        let subscriber = tracing_subscriber::registry().with(Stderr { filter });
        // It fails only if logging has been started already.
        let _ = tracing::subscriber::set_global_default(subscriber);
    }

    fn log_filter(&self, usual: LevelFilter, rust_log: Option<&str>) -> Targets {
        if self.quiet {
            return Targets::new().with_default(LevelFilter::WARN);
        }
        if self.verbose {
            return Targets::new().with_default(LevelFilter::DEBUG);
        }
        // A value that we cannot read was set for some other program, and must not stop a run.
        let asked = rust_log.filter(|text| !text.is_empty()).and_then(|text| text.parse::<Targets>().ok());
        let asked = asked.unwrap_or_default();
        if asked.default_level().is_some() { asked } else { asked.with_default(usual) }
    }
}

struct Stderr {
    filter: Targets,
}

impl<S: Subscriber> Layer<S> for Stderr {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        // An HTTP crate logs whole addresses and headers, and those can be secrets.
        let is_ours = metadata.target().starts_with("handoff_");
        is_ours && self.filter.would_enable(metadata.target(), metadata.level())
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = String::new();
        if *event.metadata().level() > Level::INFO {
            text = format!("debug: {}: ", event.metadata().target());
        }
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            // Writing to a string cannot fail.
            let _ = match field.name() {
                "message" => write!(text, "{value:?}"),
                name => write!(text, " {name}={value:?}"),
            };
        });
        tell(&text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shows(flags: &str, rust_log: Option<&str>, level: Level) -> bool {
        let terminal = Terminal { home: ".".into(), quiet: flags == "-q", verbose: flags == "-v" };
        terminal.log_filter(LevelFilter::INFO, rust_log).would_enable("handoff_ledger::files", &level)
    }

    #[test]
    fn flags_override_rust_log_which_overrides_the_usual_level() {
        assert!(shows("", None, Level::INFO) && !shows("", None, Level::DEBUG));
        assert!(shows("", Some("handoff_ledger=debug"), Level::DEBUG));
        assert!(!shows("", Some("warn"), Level::INFO));
        assert!(shows("-v", Some("off"), Level::DEBUG));
        assert!(!shows("-q", Some("debug"), Level::INFO));
    }

    #[test]
    fn a_rust_log_that_is_meant_for_another_program_changes_nothing() {
        for value in ["", "my_app=debug", "my_app=loud,=,="] {
            assert!(shows("", Some(value), Level::INFO) && !shows("", Some(value), Level::DEBUG), "{value}");
        }
    }
}
