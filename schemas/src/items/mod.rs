//! The items of an input, and what the text for one of them may be written from.
//!
//! An artifact with `each` has a text for each item, under a name such as `reply/412`. That text is an artifact like
//! any other, except that its writer and its checks see only an [`ItemView`] of the inputs.

mod list;
mod marks;
mod view;

pub use list::InputItems;
pub use marks::{mark, repeated, split_mark};
pub use view::{ItemView, ItemViews};
