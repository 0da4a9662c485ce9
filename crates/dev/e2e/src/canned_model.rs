//! A model with canned replies.

use handoff_test_support::TestHome;

/// Puts the model in the home, and returns the table that names it.
pub fn canned_model(home: &TestHome) -> String {
    let script = r#"cd "$(dirname "$0")"
        prompt=$(tee -a prompts)
        purpose=$(printf %s "$prompt" | sed -n 's/^Now write `\([a-z]*\)`.*/\1/p')
        item=$(printf %s "$prompt" | sed -n 's/^That is decided.*"params":{"[a-z]*":"\{0,1\}\([a-z0-9]*\).*/\1/p')
        echo >>calls
        [ ! -f "$purpose.$item" ] || purpose=$purpose.$item
        cat "${purpose:-decision}""#;
    home.write("model/calls", "");
    home.script("model/answer", script);
    format!("\n[model]\nprovider = 'command'\nargv = [{:?}]\n", home.path("model/answer"))
}

/// Names the model in the home's `handoff.toml`.
pub fn use_canned_model(home: &TestHome) {
    home.write("handoff.toml", home.read("handoff.toml") + &canned_model(home));
}

/// What the model says from now on, when it is asked for the `decision` or for an artifact by name. For
/// one item's text that is `NAME.VALUE`, by the value of its step's first parameter.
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
