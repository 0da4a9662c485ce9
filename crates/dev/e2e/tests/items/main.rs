//! Jobs that act item by item, from a model's replies to their effects: `each`, `once_per`, `history` and edits.

mod edits;
mod fixture;
mod history;
mod isolation;
mod once_per;
mod parallel;
mod returning;
mod texts;
