//! Shows how far a download has come.

use std::io::{self, IsTerminal, Write};

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

/// Smaller files arrive too fast for progress to be worth showing.
const PROGRESS_BYTES_MIN: u64 = 10 << 20;

/// Progress on stderr: a bar on a terminal, and otherwise a line for each tenth of the file.
pub(super) enum DownloadProgress<'a> {
    Silent,
    Bar(ProgressBar),
    Lines { label: &'a str, total_bytes: u64, tenths_shown: Option<u64> },
}

impl<'a> DownloadProgress<'a> {
    pub(super) fn start(label: &'a str, done_bytes: u64, total_bytes: u64) -> Self {
        if total_bytes < PROGRESS_BYTES_MIN {
            Self::Silent
        } else if io::stderr().is_terminal() {
            let style = ProgressStyle::with_template(
                "downloading {msg}\n{wide_bar} {bytes} of {total_bytes}, {eta} left",
            )
            .expect("the template is valid");
            let bar = ProgressBar::new(total_bytes).with_style(style).with_position(done_bytes);
            Self::Bar(bar.with_message(label.to_owned()))
        } else {
            Self::Lines { label, total_bytes, tenths_shown: None }
        }
    }

    pub(super) fn show(&mut self, done_bytes: u64) {
        match self {
            Self::Silent => {}
            Self::Bar(bar) => bar.set_position(done_bytes),
            Self::Lines { label, total_bytes, tenths_shown } => {
                let tenths = done_bytes * 10 / *total_bytes;
                if tenths_shown.replace(tenths) != Some(tenths) {
                    // A closed stderr is no reason to stop the download.
                    let _ = writeln!(
                        io::stderr(),
                        "downloading {label}: {}% of {}",
                        tenths * 10,
                        HumanBytes(*total_bytes)
                    );
                }
            }
        }
    }
}
