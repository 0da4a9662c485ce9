//! Why an input cannot be used, and what a user is told of each reason.

use handoff_schemas::{Code, Problem, text::quote};

use super::items::ITEMS_MAX;

#[derive(Debug, thiserror::Error)]
pub(super) enum InputError {
    /// Its file, command or address gave no text.
    #[error(transparent)]
    Unreadable(Problem),
    #[error("{feed}: it is not RSS, Atom or JSON Feed")]
    NotAFeed { feed: String },
    #[error("{feed}: it is not a valid feed ({cause})")]
    InvalidFeed { feed: String, cause: String },
    #[error("{feed}: the feed could not be parsed")]
    FeedParserPanicked { feed: String },
    #[error("line {line} is not JSON: {cause}")]
    ListNotJson { line: usize, cause: String },
    #[error("the item on line {line} is not JSON: {cause}")]
    ItemNotJson { line: usize, cause: String },
    #[error("the item on line {line} has no text or number at {}", quote(pointer))]
    ItemWithoutId { line: usize, pointer: String },
    #[error("its first item, of {bytes} bytes, does not fit in {bytes_max}")]
    FirstItemTooLarge { bytes: usize, bytes_max: usize },
    #[error("it has {items} items, and the limit is {max}", max = ITEMS_MAX)]
    TooManyItems { items: usize },
}

impl From<InputError> for Problem {
    fn from(error: InputError) -> Self {
        let hint = match error {
            InputError::Unreadable(problem) => return problem,
            InputError::NotAFeed { .. } => "give the feed's own address, not that of a page",
            InputError::InvalidFeed { .. } => {
                "check that it is whole, or mark the input `optional` to go on without it"
            }
            InputError::FeedParserPanicked { .. } => "check it with a validator",
            InputError::ListNotJson { .. } => "check that its source gave the whole list",
            InputError::ItemNotJson { .. } => "with `id`, an input is a JSON array or JSON Lines",
            InputError::ItemWithoutId { .. } => {
                "fix the input's `id`. If the list is inside an object, take it out with a command such as jq"
            }
            InputError::FirstItemTooLarge { .. } => "raise `max_bytes`, or make the items smaller",
            InputError::TooManyItems { .. } => "ask its source for fewer",
        };
        Problem::new(Code::InputFailed, error.to_string(), hint)
    }
}
