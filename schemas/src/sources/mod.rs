//! Holds a text against the passages of the inputs that it quotes or cites.
//!
//! [`Passages`] cuts the inputs. [`SourcedText::trace`] cuts a text into blocks, compares each with its passages,
//! and returns the [`SourcesFile`] that is sealed beside the text. [`SourcedText::audit`] does the same again for
//! the executor. What does not agree is a [`Flag`].
//!
//! A plan names the version of these rules. A change that would cut or flag an old run differently needs a new one.

mod audit;
mod blocks;
mod file;
mod hand_edits;
mod literals;
mod passages;
mod quote;
mod scope;
mod source_links;
mod trace;

pub use file::{Citations, CitedPassage, Flag, FlagKind, SourcesFile, TracedBlock, Verdict};
pub use hand_edits::HandEdits;
pub use passages::{Passage, Passages};
pub(crate) use passages::{json_elements, readable, title_of};
pub use trace::{SourcedText, title_fault};

use crate::text::on_one_line;

/// A quotation may set any of its words as code, or show a passage's own code as such.
fn without_backticks(text: &str) -> String {
    on_one_line(&text.replace('`', ""))
}
