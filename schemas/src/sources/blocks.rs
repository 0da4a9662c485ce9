//! Cuts a text into blocks: its paragraphs, list items and table rows, and any code or HTML that stands alone.
//!
//! Whatever a reader could be shown is in a block or a heading, so no figure escapes the check by its place.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Tag, TagEnd};

use super::on_one_line;
use crate::check::markdown_parser;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum BlockKind {
    #[default]
    Prose,
    /// A paragraph behind `>`, which is a quotation as a whole.
    Quotation,
    Row,
    Heading,
    /// Code or HTML, to which no link can be added.
    Verbatim,
}

#[derive(Debug, Default)]
pub(super) struct Block {
    pub kind: BlockKind,
    /// Without a list's marker.
    pub range: Range<usize>,
    /// Where a link can be added. In a table row, that is before the last `|`.
    pub words_end: usize,
    /// What a reader sees, on one line.
    pub text: String,
    /// Each code span, and each line of a code block.
    pub code: Vec<String>,
    pub link_targets: Vec<String>,
    /// It has emphasis, HTML, an image or a footnote.
    pub has_markup: bool,
}

#[derive(Default)]
pub(super) struct Blocks {
    /// In order, with the headings among them.
    pub all: Vec<Block>,
    /// The offset and the target of each link definition.
    pub definitions: Vec<(usize, String)>,
}

pub(super) fn cut(body: &str) -> Blocks {
    let parser = markdown_parser(body);
    let definitions = parser.reference_definitions().iter();
    let mut definitions: Vec<_> = definitions.map(|(_, it)| (it.span.start, it.dest.to_string())).collect();
    definitions.sort();
    let mut builder = Builder { body, ..Builder::default() };
    for (event, range) in parser.into_offset_iter() {
        builder.take(event, range);
    }
    Blocks { all: builder.blocks, definitions }
}

#[derive(Default)]
struct Builder<'a> {
    body: &'a str,
    blocks: Vec<Block>,
    open: Option<Block>,
    quote_depth: usize,
    /// For each open list, the number of its last item.
    item_numbers: Vec<u64>,
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>, range: Range<usize>) {
        match event {
            Event::Start(tag) => self.start(tag, range),
            Event::End(TagEnd::TableCell) => self.block(range).text.push_str(" | "),
            Event::End(
                TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image,
            ) => {}
            Event::End(tag) => {
                self.close();
                match tag {
                    TagEnd::BlockQuote(_) => self.quote_depth -= 1,
                    TagEnd::List(_) => self.item_numbers.truncate(self.item_numbers.len() - 1),
                    _ => {}
                }
            }
            Event::Text(text) => self.words(range).text.push_str(&text),
            Event::Code(code) => {
                let block = self.words(range);
                block.text.push_str(&code);
                block.code.push(code.to_string());
            }
            Event::Html(text) | Event::InlineHtml(text) | Event::FootnoteReference(text) => {
                self.markup(range).text.push_str(&format!(" {text} "));
            }
            Event::Rule => self.close(),
            _ => self.words(range).text.push(' '),
        }
    }

    fn start(&mut self, tag: Tag<'_>, range: Range<usize>) {
        match tag {
            Tag::TableCell => {}
            Tag::Emphasis | Tag::Strong | Tag::Strikethrough => {
                self.markup(range);
            }
            Tag::Link { link_type, dest_url, title, .. } => self.link(link_type, &dest_url, &title, range),
            Tag::Image { link_type, dest_url, title, .. } => {
                self.link(link_type, &dest_url, &title, range.clone());
                self.markup(range);
            }
            Tag::Heading { .. } => self.open(BlockKind::Heading, range),
            Tag::TableHead | Tag::TableRow => self.open(BlockKind::Row, range),
            Tag::HtmlBlock | Tag::CodeBlock(CodeBlockKind::Indented) => self.open(BlockKind::Verbatim, range),
            Tag::CodeBlock(CodeBlockKind::Fenced(label)) => {
                self.open(BlockKind::Verbatim, range.clone());
                // One word names a language. More is text, to a service that is sent the fence as typed.
                if label.contains(' ') {
                    self.words(range).text = format!("{label}\n");
                }
            }
            Tag::Item => {
                self.close();
                self.item_number(range);
            }
            Tag::List(_) => {
                self.close();
                self.item_numbers.push(0);
            }
            Tag::BlockQuote(_) => {
                self.close();
                self.quote_depth += 1;
            }
            // A loose item's paragraph goes on from the item's number, if that has opened a block.
            Tag::Paragraph if self.open.as_ref().is_some_and(|block| block.text.ends_with(". ")) => {}
            _ => self.close(),
        }
    }

    /// `500. Customers were lost` is a list to Markdown, and a figure to a reader.
    fn item_number(&mut self, range: Range<usize>) {
        let written = self.body[range.clone()].trim_start();
        let digits = &written[..written.find(|c: char| !c.is_ascii_digit()).unwrap_or(0)];
        let (Ok(number), Some(last)) = (digits.parse::<u64>(), self.item_numbers.last_mut()) else { return };
        if ![1, std::mem::replace(last, number) + 1].contains(&number) {
            let start = range.end - written.len();
            self.words(start..start + digits.len()).text = format!("{digits}. ");
        }
    }

    fn link(&mut self, kind: LinkType, target: &str, title: &str, range: Range<usize>) {
        let block = self.words(range);
        // The text of such a link is its address, and is checked as one.
        if kind != LinkType::Email {
            block.link_targets.push(target.to_owned());
        }
        if !title.is_empty() {
            block.text.push_str(&format!(" {title} "));
        }
    }

    fn open(&mut self, kind: BlockKind, range: Range<usize>) {
        self.close();
        let end = range.start + self.body[range.clone()].trim_end().len();
        self.open = Some(Block { kind, range: range.start..end, words_end: range.start, ..Block::default() });
    }

    fn block(&mut self, range: Range<usize>) -> &mut Block {
        let kind = if self.quote_depth > 0 { BlockKind::Quotation } else { BlockKind::Prose };
        // The parser leaves the backslash of an escape out of every range.
        let start = range.start - usize::from(self.body[..range.start].ends_with('\\'));
        self.open.get_or_insert_with(|| Block { kind, range: start..start, ..Block::default() })
    }

    fn words(&mut self, range: Range<usize>) -> &mut Block {
        let block = self.block(range.clone());
        block.words_end = block.words_end.max(range.end);
        if matches!(block.kind, BlockKind::Prose | BlockKind::Quotation) {
            block.range.end = block.words_end;
        }
        block
    }

    fn markup(&mut self, range: Range<usize>) -> &mut Block {
        let block = self.words(range);
        block.has_markup = true;
        block
    }

    fn close(&mut self) {
        let Some(mut block) = self.open.take() else { return };
        if block.kind == BlockKind::Verbatim && !block.has_markup {
            block.code = block.text.lines().map(str::to_owned).collect();
        }
        block.text = on_one_line(&block.text);
        self.blocks.push(block);
    }
}
