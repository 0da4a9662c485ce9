//! What a tick prints. Cron mails any output, so only changes come here.

use std::cell::Cell;

use handoff_schemas::{Problem, result::Line};

pub struct TickReporter<'a> {
    print_line: &'a dyn Fn(&Line),
    has_failed: Cell<bool>,
}

impl<'a> TickReporter<'a> {
    pub fn new(print_line: &'a dyn Fn(&Line)) -> Self {
        Self { print_line, has_failed: Cell::new(false) }
    }

    pub fn line(&self, line: &Line) {
        (self.print_line)(line);
    }

    /// A stop that has no run.
    pub fn failure(&self, problem: Problem) {
        self.line(&Line::stopped(None, problem));
        self.mark_failed();
    }

    /// Makes the tick exit 1.
    pub fn mark_failed(&self) {
        self.has_failed.set(true);
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.get()
    }
}
