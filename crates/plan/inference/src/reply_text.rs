//! Makes a reply's text of the bytes of its tokens.

use crate::Grammar;

pub(crate) fn of(mut bytes: Vec<u8>, grammar: &Grammar) -> String {
    // The model writes JSON with spaces, and the caller gets it without.
    if let Grammar::JsonSchema(_) = grammar {
        let mut place = JsonPlace::Structure;
        bytes.retain(|&byte| {
            place = place.after(byte);
            byte != b' ' || place != JsonPlace::Structure
        });
    }
    // A reply that was cut off may end in the middle of a character.
    bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned()
}

#[derive(Clone, Copy, PartialEq)]
enum JsonPlace {
    Structure,
    String,
    Escape,
}

impl JsonPlace {
    fn after(self, byte: u8) -> Self {
        match (self, byte) {
            (Self::Structure, b'"') | (Self::Escape, _) => Self::String,
            (Self::String, b'"') => Self::Structure,
            (Self::String, b'\\') => Self::Escape,
            _ => self,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_loses_its_spaces_only_outside_strings() {
        let text = of(r#"{"a b": ["\" é \\", 1]}"#.into(), &Grammar::JsonSchema(true.into()));
        assert_eq!(text, r#"{"a b":["\" é \\",1]}"#);
    }
}
