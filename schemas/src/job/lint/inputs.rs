//! Lints `[inputs.NAME]`.

use super::{
    Linted, require,
    settings::{address, headers},
};
use crate::{
    Name,
    job::{Input, InputSource, Setting},
};

pub(super) fn input(name: &Name, input: &Input) -> Linted {
    let key = format!("inputs.{name}");
    match input.only_source() {
        None => require(false, &key, "an input has exactly one of `file`, `command` and `url`", "keep one")?,
        Some(InputSource::Url(Setting::Plain(url))) => address(&format!("{key}.url"), url)?,
        Some(InputSource::Url(Setting::Secret(_))) => {}
        Some(InputSource::File(_) | InputSource::Command(_)) => {
            require(
                input.headers.is_empty(),
                &format!("{key}.headers"),
                "only a `url` has headers",
                "remove them",
            )?;
        }
    }
    require(
        input.max_bytes.is_none_or(|bytes| (1..=Input::BYTES_MAX).contains(&(bytes as usize))),
        &format!("{key}.max_bytes"),
        format!("expected 1 to {}", Input::BYTES_MAX),
        "a model reads about one token for every four bytes",
    )?;
    headers(&format!("{key}.headers"), &input.headers)
}
