//! Builds a reply's text from the bytes of its tokens. The text only grows, by whole characters.

use crate::Grammar;

pub(crate) struct ReplyText {
    whole: String,
    /// A token may end in the middle of a character, whose bytes wait here for the rest.
    waiting: Vec<u8>,
    /// Present for JSON, which the model writes with spaces and the caller gets without.
    json_place: Option<JsonPlace>,
}

impl ReplyText {
    pub(crate) fn new(grammar: &Grammar) -> Self {
        let json_place = matches!(grammar, Grammar::JsonSchema(_)).then_some(JsonPlace::Structure);
        Self { whole: String::new(), waiting: Vec::new(), json_place }
    }

    /// Returns what the text has grown by.
    pub(crate) fn push(&mut self, mut bytes: Vec<u8>) -> &str {
        if let Some(place) = &mut self.json_place {
            bytes.retain(|&byte| {
                *place = place.after(byte);
                byte != b' ' || *place != JsonPlace::Structure
            });
        }
        self.waiting.append(&mut bytes);
        let old_length = self.whole.len();
        self.whole.push_str(self.waiting.utf8_chunks().next().map_or("", |chunk| chunk.valid()));
        self.waiting.drain(..self.whole.len() - old_length);
        &self.whole[old_length..]
    }

    pub(crate) fn finish(self) -> String {
        self.whole
    }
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
        let mut text = ReplyText::new(&Grammar::JsonSchema(true.into()));
        let pieces: String =
            r#"{"a b": ["\" é \\", 1]}"#.bytes().map(|byte| text.push(vec![byte]).to_owned()).collect();
        assert_eq!(pieces, r#"{"a b":["\" é \\",1]}"#);
        assert_eq!(text.finish(), pieces);
    }
}
