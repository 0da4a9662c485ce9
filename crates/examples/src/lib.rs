//! A model with canned replies, for this crate's tests.

use handoff_testkit::TestHome;

/// Names the model in the home's `handoff.toml`.
pub fn use_canned_model(home: &TestHome) {
    let script = r#"purpose=$(tee -a model/prompts | sed -n 's/^Now write `\([a-z]*\)`.*/\1/p')
        echo >>model/calls
        cat "model/${purpose:-decision}""#;
    home.write("model/calls", "");
    home.script("model/answer", script);
    let shared = home.read("handoff.toml");
    home.write("handoff.toml", format!("{shared}\n[model]\nprovider = 'command'\nargv = ['model/answer']\n"));
}

/// What the model says from now on, when it is asked for the `decision` or for an artifact by name.
pub fn can_reply(home: &TestHome, purpose: &str, reply: impl ToString) {
    home.write(&format!("model/{purpose}"), reply.to_string());
}

pub fn model_calls(home: &TestHome) -> usize {
    home.read("model/calls").len()
}

/// All that the model has been shown since this was last asked.
pub fn take_prompts(home: &TestHome) -> String {
    let prompts = home.read("model/prompts");
    home.write("model/prompts", "");
    prompts
}
