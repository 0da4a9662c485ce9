//! What it takes to follow a page as its reader would: its code, a shell, and a model with canned replies.

mod canned_model;
mod page;
mod shell;

pub use canned_model::{can_reply, canned_model, model_calls, take_prompts, use_canned_model};
pub use page::{Code, Form, code_of};
pub use shell::{Shell, wait_for_a_new_slot};
