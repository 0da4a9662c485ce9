//! A public repository on a real Gitea, as its owner uses it.

use std::process::Command;

use handoff_test_support::standins::{ACCOUNT, real::variable};
use serde_json::{Value, json};

pub struct Repository {
    /// The address of the server's API.
    pub server: String,
    /// As owner/name.
    pub name: String,
    pub token: String,
}

impl Repository {
    pub fn create(name: &str) -> Self {
        let server = format!("{}/api/v1", variable("GITEA_URL"));
        let repository = Self { server, name: format!("{ACCOUNT}/{name}"), token: variable("GITEA_TOKEN") };
        let settings = json!({ "name": name, "default_branch": "main" }).to_string();
        repository.curl(&format!("{}/user/repos", repository.server), &["--json", &settings]);
        repository
    }

    pub fn api(&self) -> String {
        format!("{}/repos/{}", self.server, self.name)
    }

    pub fn clone_url(&self) -> String {
        format!("{}/{}.git", variable("GITEA_URL"), self.name)
    }

    pub fn push_url(&self) -> String {
        self.clone_url().replace("://", &format!("://{ACCOUNT}:{}@", self.token))
    }

    pub fn get(&self, path: &str) -> Value {
        serde_json::from_slice(&self.curl(&(self.api() + path), &[])).expect("Gitea answers JSON")
    }

    pub fn post(&self, path: &str, body: &Value) {
        self.curl(&(self.api() + path), &["--json", &body.to_string()]);
    }

    pub fn delete(&self, path: &str) {
        self.curl(&(self.api() + path), &["--request", "DELETE"]);
    }

    fn curl(&self, url: &str, arguments: &[&str]) -> Vec<u8> {
        let mut curl = Command::new("curl");
        curl.args(["--fail-with-body", "--silent", "--noproxy", "*", "--oauth2-bearer", &self.token, url]);
        let output = curl.args(arguments).output().expect("curl starts");
        assert!(output.status.success(), "{url}: {output:?}");
        output.stdout
    }
}
