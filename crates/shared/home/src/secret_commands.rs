//! Runs the programs that print a secret.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use handoff_schemas::{job::Argv, text};
use handoff_sys::process::{self, Ending};

use crate::{commands::in_folder, secrets::SECRET_BYTES_MAX};

const TIMEOUT: Duration = Duration::from_secs(60);
/// Long enough that one send, or one input's pages, make one token. A step that comes much later gets its own.
const FRESH_FOR: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct SecretCommands(Mutex<HashMap<Vec<String>, (Instant, String)>>);

impl SecretCommands {
    /// The error quotes nothing that the program printed, since that may be a secret which nobody can recognise yet.
    pub fn output_of(&self, home: &Path, argv: &Argv) -> Result<String, String> {
        let mut recent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = recent.get(&**argv).filter(|(made, _)| made.elapsed() < FRESH_FOR) {
            return Ok(value.clone());
        }
        let output = process::capture(in_folder(&home.join("."), argv), &[], TIMEOUT, SECRET_BYTES_MAX)
            .map_err(|error| format!("it did not start: {error}"))?;
        if output.ending != Ending::Exited(0) {
            return Err(format!("it {}; run it in the home to see why", output.ending));
        }
        let value = text::decode(&output.stdout).map_err(|error| error.to_string())?;
        recent.insert(argv.to_vec(), (Instant::now(), value.clone()));
        Ok(value)
    }
}
