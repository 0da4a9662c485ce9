//! A new repository on Gitea.

use serde_json::{Value, json};

use super::{Upstream, bearer};
use crate::standins::{Receiver, RepositoryStep, written::github_profile};

/// Gitea caps its pages at this, whatever is asked for.
const PAGE_MAX: usize = 50;
const FILLER: &str = "Filler";

/// The repository is `bot/MARK`. It has issue 1 and the label `bug`.
pub fn gitea(step: RepositoryStep) -> Receiver {
    let server = Upstream::new("GITEA", bearer);
    let mut receiver = server.gated(github_profile()).signed_in("github", &server.token);
    let name = receiver.mark.clone();
    receiver.settings = receiver.settings.replace(&receiver.url, &format!("{}/api/v1", receiver.url));
    receiver.settings += &format!("repository = 'bot/{name}'\nlabels = ['bug']\n");

    // Only these need a commit, which takes long to make.
    let auto_init = matches!(step, RepositoryStep::Release | RepositoryStep::PullRequest);
    let remote = format!("remote = '{}/bot/{name}.git'\naccount = 'bot'\ntoken.file = 'token'", server.url);
    server.json("/api/v1/user/repos", Some(json!({ "name": name, "auto_init": auto_init, "private": true })));
    let repository = Upstream { url: format!("{}/api/v1/repos/bot/{name}", server.url), ..server };
    repository.json("/labels", Some(json!({ "name": "bug", "color": "#ff0000" })));
    repository.json("/issues", Some(json!({ "title": FILLER, "body": FILLER })));

    let (list, made) = match step {
        RepositoryStep::Issue => ("/issues?state=all", "/issues"),
        RepositoryStep::Comment => ("/issues/comments?", "/issues/1/comments"),
        RepositoryStep::Label | RepositoryStep::Close => ("/issues/1/timeline?", "/issues"),
        RepositoryStep::PullRequest => ("/pulls?state=all", "/issues"),
        RepositoryStep::Release => ("/releases?", "/releases"),
    };
    let listed = repository.clone();
    let effects = move || {
        let page =
            |page| listed.json(&format!("{list}&limit={PAGE_MAX}&page={page}"), None).as_array().cloned();
        let all =
            (1..).map_while(|number| page(number).filter(|items: &Vec<Value>| !items.is_empty())).flatten();
        all.filter(|item| item["body"] != FILLER).collect()
    };
    let filler = move || {
        for _ in 0..=PAGE_MAX {
            let tag = format!("other-{}", fastrand::u32(..));
            repository
                .json(made, Some(json!({ "title": FILLER, "body": FILLER, "tag_name": tag, "draft": true })));
        }
    };
    receiver.with_effect_reader(effects).with_filler(filler).for_step(step, &remote)
}
