//! Snapshots of whole messages, with placeholders for what differs from one run to the next.

use std::fmt;

use insta::Settings;

use crate::CommandOutput;

/// Each pattern and its placeholder, applied in order.
const FILTERS: &[(&str, &str)] = &[
    (r#"(/[^\s/`'"]+)*/\.tmp[A-Za-z0-9]{6}"#, "[HOME]"),
    (r"(127\.0\.0\.1|localhost|db\.example\.org):\d+", "$1:[PORT]"),
    (r"as process \d+", "as process [PID]"),
    // Times that come from the real clock in some tests. A slot's time is left as it is.
    (r"(may have reached \S+ at|no retry before|paused by .+ at|run expires at) [\dT:-]+Z", "$1 [TIME]"),
    // A seal covers the time of planning.
    (r"(seal|seal is) [0-9a-f]{12,64}", "$1 [SEAL]"),
    // A stand-in's mark, SSH keys and a test's schema are random.
    (r"\bzz[a-z]{10}\b", "[MARK]"),
    (r"SHA256:[A-Za-z0-9+/]{43}", "[FINGERPRINT]"),
    (r"-[0-9a-f]{12}\.sig", "-[HASH].sig"),
    (r"schema test_\d+_\d+", "schema [SCHEMA]"),
    (r"an executor on \S+", "an executor on [HOST]"),
    (r"be sending for \d+ s", "be sending for [SECONDS] s"),
    // How a cut connection to PostgreSQL shows depends on which side notices first.
    (
        r"(PostgreSQL at \S+) (connection closed|error communicating with the server: .*?\(os error \d+\))",
        "$1 [CUT]",
    ),
];

/// [`insta::assert_snapshot!`] with the filters. It may be in a loop, if every pass gives the same text.
#[macro_export]
macro_rules! assert_snapshot {
    ($($arguments:tt)*) => {{
        let _filters = $crate::snapshot_settings().bind_to_scope();
        $crate::insta::allow_duplicates! { $crate::insta::assert_snapshot!($($arguments)*); }
    }};
}

#[doc(hidden)]
pub fn snapshot_settings() -> Settings {
    let mut settings = Settings::clone_current();
    settings.set_omit_expression(true);
    settings.set_prepend_module_to_snapshot(false);
    for (pattern, placeholder) in FILTERS {
        settings.add_filter(pattern, *placeholder);
    }
    settings
}

/// The message of each case in a table, for one snapshot in a file.
#[derive(Default)]
pub struct MessageTable(Vec<String>);

impl MessageTable {
    /// Adds the stderr of a command, under a heading that names its case.
    pub fn add(&mut self, case: impl fmt::Display, output: &CommandOutput) {
        self.add_text(case, &output.stderr);
    }

    pub fn add_text(&mut self, case: impl fmt::Display, message: &str) {
        let case = case.to_string().replace('\n', "\\n");
        self.0.push(format!("{}\n{}\n", format!("## {case}").trim_end(), message.trim_end()));
    }
}

impl fmt::Display for MessageTable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.join("\n"))
    }
}
