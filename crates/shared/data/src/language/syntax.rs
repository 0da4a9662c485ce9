//! Parses an expression. An operator becomes a call of a function with its name.

use handoff_schemas::text::quote;

use crate::value::{Datum, number};

/// So that neither parsing nor running can exhaust the stack.
const DEPTH_MAX: usize = 64;

/// From the loosest to the tightest.
const LEVELS: [&[&str]; 6] =
    [&["or"], &["and"], &["not"], &["==", "!=", "<=", ">=", "<", ">", "in"], &["+", "-"], &["*", "/", "%"]];

#[derive(Clone, Debug, PartialEq)]
pub enum Syntax {
    Literal(Datum<String>),
    Field(String),
    Call(String, Vec<Syntax>),
}

impl Syntax {
    fn call(name: &str, arguments: Vec<Self>) -> Result<Self, ParseError> {
        let call = Self::Call(name.into(), arguments);
        if call.depth() > DEPTH_MAX { Err(ParseError::TooDeep) } else { Ok(call) }
    }

    fn depth(&self) -> usize {
        match self {
            Self::Call(_, arguments) => 1 + arguments.iter().map(Self::depth).max().unwrap_or(0),
            Self::Literal(_) | Self::Field(_) => 0,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error("it is nested deeper than the limit of {DEPTH_MAX}")]
    TooDeep,
    #[error("compare with `==`")]
    SingleEquals,
    #[error("expected {expected}, and found {found}")]
    Unexpected { expected: String, found: String },
    #[error("a {0} is never closed")]
    UnclosedQuote(char),
}

pub fn parse(text: &str) -> Result<Syntax, ParseError> {
    let mut parser = Parser { rest: text.trim(), depth: 0 };
    let syntax = parser.level(0)?;
    match parser.rest {
        "" => Ok(syntax),
        rest if rest.starts_with('=') => Err(ParseError::SingleEquals),
        _ => Err(parser.expected("an operator or the end")),
    }
}

/// A field's name as an expression has it.
pub fn field(name: &str) -> String {
    match parse(name) {
        Ok(Syntax::Field(read)) if read == name => read,
        _ => format!("`{}`", name.replace('`', "``")),
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

struct Parser<'t> {
    /// It never starts with a space.
    rest: &'t str,
    depth: usize,
}

impl<'t> Parser<'t> {
    fn advance(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn take(&mut self, token: &str) -> bool {
        let is_whole = |rest: &str| !(token.starts_with(is_in_word) && rest.starts_with(is_in_word));
        if !self.rest.strip_prefix(token).is_some_and(is_whole) {
            return false;
        }
        self.advance(token.len());
        true
    }

    fn expected(&self, what: &str) -> ParseError {
        let found = if self.rest.is_empty() { "the end".into() } else { quote(self.rest) };
        ParseError::Unexpected { expected: what.into(), found }
    }

    fn require(&mut self, token: &str) -> Result<(), ParseError> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn nested(&mut self, level: usize) -> Result<Syntax, ParseError> {
        self.depth += 1;
        let syntax = if self.depth > DEPTH_MAX { Err(ParseError::TooDeep) } else { self.level(level) };
        self.depth -= 1;
        syntax
    }

    fn level(&mut self, level: usize) -> Result<Syntax, ParseError> {
        let operators = match LEVELS.get(level) {
            None => return self.operand(),
            Some(["not"]) if self.take("not") => return Syntax::call("not", vec![self.nested(level)?]),
            Some(["not"]) => return self.level(level + 1),
            Some(operators) => operators,
        };
        let mut left = self.level(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.take(operator)) {
            let mut operands = vec![left];
            if *operator == "in" {
                self.require("(")?;
                operands.extend(self.arguments()?);
            } else {
                operands.push(self.level(level + 1)?);
            }
            left = Syntax::call(operator, operands)?;
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Syntax, ParseError> {
        if let Some(end) = number::end(self.rest.as_bytes(), 0) {
            return Ok(Syntax::Literal(Datum::Number(self.advance(end).into())));
        }
        if self.take("-") {
            return Syntax::call(
                "-",
                vec![Syntax::Literal(Datum::Number("0".into())), self.nested(LEVELS.len())?],
            );
        }
        if self.take("(") {
            let inner = self.nested(0)?;
            self.require(")")?;
            return Ok(inner);
        }
        match self.rest.chars().next() {
            Some(mark @ ('\'' | '"')) => {
                return self.quoted(mark).map(|text| Syntax::Literal(Datum::Text(text)));
            }
            Some('`') => return self.quoted('`').map(Syntax::Field),
            _ => {}
        }
        match self.advance(self.rest.find(|c| !is_in_word(c)).unwrap_or(self.rest.len())) {
            "" => Err(self.expected("a field, a value or a function")),
            "null" => Ok(Syntax::Literal(Datum::Null)),
            word @ ("true" | "false") => Ok(Syntax::Literal(Datum::boolean(word == "true"))),
            name if self.take("(") => Syntax::call(name, self.arguments()?),
            name => Ok(Syntax::Field(name.into())),
        }
    }

    /// From after the opening parenthesis.
    fn arguments(&mut self) -> Result<Vec<Syntax>, ParseError> {
        let mut arguments = Vec::new();
        while !self.take(")") {
            if !arguments.is_empty() && !self.take(",") {
                return Err(self.expected("`,` or `)`"));
            }
            arguments.push(self.nested(0)?);
        }
        Ok(arguments)
    }

    /// The mark is written twice to stand for itself. A backslash is a backslash, as a pattern needs.
    fn quoted(&mut self, mark: char) -> Result<String, ParseError> {
        let mut text = String::new();
        let mut rest = &self.rest[1..];
        loop {
            let (piece, after) = rest.split_once(mark).ok_or(ParseError::UnclosedQuote(mark))?;
            text += piece;
            let Some(after) = after.strip_prefix(mark) else {
                self.rest = after.trim_start();
                return Ok(text);
            };
            text.push(mark);
            rest = after;
        }
    }
}
