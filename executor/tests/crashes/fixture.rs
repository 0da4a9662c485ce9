//! A home with a sealed run, and the receivers of its steps.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::Write,
    path::Path,
};

use chrono::{DateTime, TimeDelta, Utc};
use handoff_schemas::journal::{Record, StoredRecord};
use handoff_test_support::{ARTICLE, Reply, Request, SLOT, Server, TestHome};

use crate::steps::{RecoveryStrategy, Step};

pub struct CrashFixture {
    pub home: TestHome,
    pub steps: Vec<Step>,
    /// Rewrites the ledger after each executor, as a flawed one would have left it.
    pub flaw: Option<fn(&mut Vec<Record>)>,
    server: Server,
    slot: DateTime<Utc>,
}

impl CrashFixture {
    pub fn new(steps: &[Step]) -> Self {
        Self::answering(steps, |_| Reply::text(200, ""))
    }

    /// The webhooks act on each request, and only then give this answer.
    pub fn answering(steps: &[Step], answer: fn(&Request) -> Reply) -> Self {
        let home = TestHome::empty();
        let received = home.path("received");
        let server = Server::start(move |request| {
            receive(request, &received);
            answer(request)
        });
        let tables: String = steps.iter().map(|step| step.toml(&server.url)).collect();
        let job = "prompt = 'Tell our users what changed.'\nreview = 'none'\n\
            inputs.notes.file = 'notes.md'\n\
            artifacts.article = { kind = 'article', language = 'en', outline = ['## New', '## Fixed'] }";
        home.write("jobs/digest.toml", format!("{job}\n{tables}"));
        home.write("notes.md", "Search in attachments. Reminders on time.");
        home.draft_article("This week", ARTICLE);
        let slot = SLOT.parse().expect("the slot is a time");
        let fixture = Self { home, steps: steps.into(), flaw: None, server, slot };
        fixture.seal();
        fixture
    }

    /// Moves on to a new run, in a home that remembers the earlier ones.
    pub fn next_slot(&mut self) {
        self.slot += TimeDelta::hours(1);
        self.seal();
    }

    /// Goes back to just after the seal, so that the next executor passes the same points.
    pub fn rewind(&self) {
        self.empty_receivers();
        self.home.lose_ledger();
        for path in [self.journal_path(), self.result_path()] {
            self.remove(&path);
        }
        for scratch in [".journal.jsonl.tmp", ".publish-result.json.tmp"] {
            self.remove(&format!("{}/{scratch}", self.run()));
        }
    }

    pub fn remove(&self, path: &str) {
        let path = self.home.path(path);
        if path.exists() {
            let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
            removed.expect("the home is writable");
        }
    }

    pub fn run(&self) -> String {
        format!("runs/digest/{}", self.run_id())
    }

    pub fn journal_path(&self) -> String {
        format!("{}/journal.jsonl", self.run())
    }

    pub fn result_path(&self) -> String {
        format!("{}/publish-result.json", self.run())
    }

    /// The ledger's whole lines.
    pub fn ledger(&self) -> Vec<Record> {
        self.home
            .ledger(&self.run())
            .lines()
            .map_while(|line| serde_json::from_str::<StoredRecord>(line).ok())
            .map(|line| line.record)
            .collect()
    }

    /// Waits for requests that a killed executor left on their way.
    pub fn let_requests_land(&self) {
        self.server.drain();
    }

    /// How many times a step has taken effect, by the receiver's own count.
    pub fn effects(&self, step: Step) -> usize {
        let place = format!("received/{}", step.id());
        match (step, step.class()) {
            (Step::Directory, _) => {
                let names = self.home.names(&place);
                for name in &names {
                    assert!(
                        self.home.read(&format!("{place}/{name}")).ends_with(ARTICLE),
                        "{name} is not whole"
                    );
                }
                names.len()
            }
            // A repeat is dropped only if it has the same key and the same bytes.
            (_, RecoveryStrategy::Keyed) => BTreeSet::from_iter(self.lines_of(&place)).len(),
            (_, RecoveryStrategy::Searchable | RecoveryStrategy::Blind) => self.lines_of(&place).len(),
        }
    }

    fn lines_of(&self, path: &str) -> Vec<String> {
        let text = if self.home.path(path).exists() { self.home.read(path) } else { String::new() };
        text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(String::from).collect()
    }

    fn run_id(&self) -> String {
        self.slot.format("%FT%H%M%SZ").to_string()
    }

    fn seal(&self) {
        self.empty_receivers();
        self.home.seal_draft(&self.slot.to_rfc3339()).assert_status("sealed");
    }

    fn empty_receivers(&self) {
        self.let_requests_land();
        self.remove("received");
        fs::create_dir(self.home.path("received")).expect("the home is writable");
    }
}

fn receive(request: &Request, received: &Path) {
    let line = format!("{} {}\n", request.header("idempotency-key").expect("a key is sent"), request.body);
    let path = received.join(request.json()["step"].as_str().expect("the step is named"));
    let file = File::options().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(line.as_bytes())).expect("the home is writable");
}
