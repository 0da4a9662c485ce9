//! Applies a sealed patch to a branch's files, only if each is still the one that the patch starts from.

use handoff_schemas::{
    Code, Digest, Problem,
    job::Git,
    patch::{self, FilePatch},
};

use super::{
    clone::{ScratchClone, Version},
    full_path,
};
use crate::{Delivery, PreSendError};

/// A plain file, and a program. A link or a submodule has another.
const FILE_MODES: [&str; 2] = ["100644", "100755"];

pub fn paths(delivery: &Delivery) -> Vec<&str> {
    // A patch that cannot be read stops the send in `apply`.
    patch::parse(delivery.text()).unwrap_or_default().iter().map(|file| file.path).collect()
}

pub fn apply(
    settings: &Git,
    delivery: &Delivery,
    clone: &ScratchClone<'_>,
) -> Result<Vec<Version>, PreSendError> {
    let unfit =
        |error: patch::PatchError| PreSendError::permanent(format!("the patch: {error}"), "fix the edit");
    let changed = |file: &FilePatch<'_>| {
        let path = full_path(settings, file.path);
        let stale = |what: &str| {
            let hint = format!(
                "the next slot starts from the file as it is then; to plan one now: `planner plan {}`. If this \
                 recurs, see that the edit's input shows that branch's file, byte for byte",
                delivery.job
            );
            PreSendError::Permanent(Problem::new(
                Code::Stale,
                format!("{path} on `{}` {what}", clone.start),
                hint,
            ))
        };
        let entry = clone.entry(&path)?.ok_or_else(|| stale("is not there"))?;
        if !FILE_MODES.contains(&&*entry.mode) {
            let message =
                format!("{path} on `{}` is a link or a folder, and an edit follows neither", clone.start);
            return Err(PreSendError::permanent(message, "name the file itself in the edit's `files`"));
        }
        let old = clone.contents(&entry)?;
        if file.base != Some(Digest::of(&old)) {
            return Err(stale("is not the file that the edit starts from"));
        }
        Ok(Version {
            contents: file.apply(&String::from_utf8_lossy(&old)).map_err(unfit)?,
            mode: entry.mode,
            path,
        })
    };
    patch::parse(delivery.text()).map_err(unfit)?.iter().map(changed).collect()
}
