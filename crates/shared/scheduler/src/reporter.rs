//! What a tick prints. Cron mails any output, so only changes come here.

use std::cell::Cell;

use handoff_schemas::{Problem, result::Line};

pub struct TickReporter<'a> {
    print_line: &'a dyn Fn(&Line),
    print_remark: &'a dyn Fn(&str),
    went_wrong: Cell<bool>,
}

impl<'a> TickReporter<'a> {
    pub fn new(print_line: &'a dyn Fn(&Line), print_remark: &'a dyn Fn(&str)) -> Self {
        Self { print_line, print_remark, went_wrong: Cell::new(false) }
    }

    pub fn line(&self, line: &Line) {
        (self.print_line)(line);
    }

    /// For a person only.
    pub fn remark(&self, text: &str) {
        (self.print_remark)(text);
    }

    /// A stop that has no run.
    pub fn failure(&self, problem: Problem) {
        self.line(&Line::stopped(None, problem));
        self.note_wrong();
    }

    pub fn note_wrong(&self) {
        self.went_wrong.set(true);
    }

    pub fn went_wrong(&self) -> bool {
        self.went_wrong.get()
    }
}
