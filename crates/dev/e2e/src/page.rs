//! The code in a page of Markdown.

use handoff_schemas::text::line_at;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Debug)]
pub struct Code {
    pub form: Form,
    pub text: String,
    /// The nearest heading above it.
    pub heading: String,
    pub line: usize,
}

#[derive(Debug, PartialEq)]
pub enum Form {
    Inline,
    /// It is marked if its fence has `run` after the language.
    Block {
        language: String,
        is_marked: bool,
    },
    /// `<!-- run: COMMANDS -->`, which readers do not see.
    Scene,
}

pub fn code_of(page: &str) -> Vec<Code> {
    let (mut found, mut heading, mut text, mut fence) =
        (Vec::new(), String::new(), String::new(), String::new());
    for (event, bytes) in Parser::new_ext(page, Options::ENABLE_TABLES).into_offset_iter() {
        let mut add = |form, text: &str| {
            let line = line_at(page, bytes.start);
            found.push(Code { form, text: text.into(), heading: heading.clone(), line });
        };
        match event {
            Event::Start(Tag::Heading { .. } | Tag::HtmlBlock) => text.clear(),
            Event::Start(Tag::CodeBlock(kind)) => {
                text.clear();
                fence =
                    if let CodeBlockKind::Fenced(words) = kind { words.into_string() } else { String::new() };
            }
            Event::Text(piece) | Event::Html(piece) => text.push_str(&piece),
            Event::Code(code) => add(Form::Inline, &code),
            Event::End(TagEnd::Heading(_)) => heading = text.clone(),
            Event::End(TagEnd::CodeBlock) => {
                let (language, mark) = fence.split_once(' ').unwrap_or((&fence, ""));
                assert!(["", "run"].contains(&mark), "`{fence}`: the only mark is `run`");
                add(Form::Block { language: language.into(), is_marked: mark == "run" }, &text);
            }
            Event::End(TagEnd::HtmlBlock) => {
                if let Some(commands) = text.trim().strip_prefix("<!-- run:") {
                    add(Form::Scene, commands.trim_end_matches("-->"));
                }
            }
            _ => {}
        }
    }
    found
}
