//! Looks into a home's ledger and damages it, whether it is in files or in a database.

use std::fs;

use crate::TestHome;

/// The job and the slot of a run such as [`crate::RUN`].
fn slot_of(run: &str) -> (&str, &str) {
    run.trim_start_matches("runs/").split_once('/').expect("a run is JOB/ID")
}

fn rows_of(run: &str) -> String {
    let (job, slot) = slot_of(run);
    format!("handoff_records WHERE job = '{job}' AND slot = '{slot}'")
}

fn file_of(run: &str) -> String {
    let (job, slot) = slot_of(run);
    format!("ledger/{job}/{slot}.jsonl")
}

impl TestHome {
    /// The lines of a run's slot.
    pub fn ledger(&self, run: &str) -> String {
        match &self.database {
            Some(database) => {
                database.sql_on_records(&format!("SELECT line FROM {} ORDER BY seq", rows_of(run)))
            }
            None => fs::read_to_string(self.path(file_of(run))).unwrap_or_default(),
        }
    }

    pub fn replace_ledger(&self, run: &str, text: &str) {
        let Some(database) = &self.database else {
            self.write(&file_of(run), text);
            if text.is_empty() {
                fs::remove_file(self.path(file_of(run))).expect("it has just been written");
            }
            return;
        };
        let (job, slot) = slot_of(run);
        let insert = |(line, seq)| {
            format!("INSERT INTO handoff_records VALUES ('{job}', '{slot}', {seq}, $line${line}$line$);")
        };
        let inserts: String = text.lines().zip(1..).map(insert).collect();
        database.sql(&format!("DELETE FROM {}; {inserts}", rows_of(run)));
    }

    pub fn lose_ledger(&self) {
        if let Some(database) = &self.database {
            database.sql_on_records("DELETE FROM handoff_records");
        }
        if self.path("ledger").exists() {
            fs::remove_dir_all(self.path("ledger")).expect("the home is writable");
        }
    }
}
