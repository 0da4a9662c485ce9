//! The job's file, and the ways in which an operator edits it.

use handoff_protocol::RecoveryStrategy;
use handoff_schemas::{
    Code, Digest, Name, Problem,
    job::{CatchUp, Job, Shared},
    plan::JOB_FILE,
};

use crate::{classes::CLASSES, parts::Dice};

pub const JOB: &str = "news";
pub const FEED: &str = "feed";
pub const TEXT: &str = "text";
pub const CATCH_UPS: [CatchUp; 4] = [CatchUp::Latest, CatchUp::Latest, CatchUp::All, CatchUp::None];

pub fn name(text: &str) -> Name {
    text.parse().expect("a valid name")
}

/// A step, with a destination of the same name.
#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub class: RecoveryStrategy,
    pub stops_on_failure: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Usable,
    Broken,
    Missing,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub steps: Vec<Step>,
    pub catch_up: CatchUp,
    pub needs_review: bool,
    pub expires_after_hours: u32,
    /// Which of two places the steps' destinations are at.
    pub is_moved: bool,
    pub condition: Condition,
}

pub struct JobFile {
    pub settings: Settings,
    /// What the file says, or would say if it were usable.
    pub job: Job,
}

impl Settings {
    pub fn draw(dice: &Dice) -> Self {
        let step = |index| Step {
            name: format!("step{index}"),
            class: dice.pick(&CLASSES).unwrap_or(RecoveryStrategy::Blind),
            stops_on_failure: dice.one_in(2),
        };
        Self {
            steps: (0..dice.pick(&[1, 1, 1, 1, 2, 2, 2, 3]).unwrap_or(1)).map(step).collect(),
            catch_up: dice.pick(&CATCH_UPS).unwrap_or_default(),
            needs_review: dice.one_in(4),
            expires_after_hours: dice.pick(&[2, 168]).unwrap_or(2),
            is_moved: false,
            condition: Condition::Usable,
        }
    }

    /// The addresses are only names: the simulation supplies the behaviour of each.
    fn text(&self) -> String {
        let review = if self.needs_review { "required" } else { "none" };
        let catch_up = format!("{:?}", self.catch_up).to_lowercase();
        let host = if self.is_moved { "example.net" } else { "example.org" };
        let mut text = format!(
            "prompt = 'Write the news.'\nschedule = '0 * * * *'\ntimezone = 'UTC'\nreview = '{review}'\n\
             catch_up = '{catch_up}'\nexpires_after = '{}h'\nnotify.to = 'ops'\n\
             heartbeat = 'https://example.com/ping'\nartifacts.{TEXT}.kind = 'message'\n\
             inputs.{FEED} = {{ file = 'feed.json', unseen = true }}\n\
             destinations.ops = {{ kind = 'webhook', url = 'https://example.com/ops' }}\n",
            self.expires_after_hours
        );
        for Step { name, .. } in &self.steps {
            text += &format!("destinations.{name} = {{ kind = 'webhook', url = 'https://{host}/{name}' }}\n");
        }
        for Step { name, stops_on_failure, .. } in &self.steps {
            let on_failure = if *stops_on_failure { "stop" } else { "continue" };
            text += &format!("[[steps]]\nid = '{name}'\nto = '{name}'\nsend = '{TEXT}'\n");
            text += &format!("on_failure = '{on_failure}'\n");
        }
        text
    }

    pub fn class_of(&self, step: &str) -> RecoveryStrategy {
        self.steps.iter().find(|known| known.name == step).expect("a step of the job").class
    }
}

impl JobFile {
    pub fn new(settings: Settings) -> Self {
        let job = Job::parse(name(JOB), JOB_FILE, settings.text().as_bytes(), &Shared::default());
        Self { settings, job: job.expect("a valid job") }
    }

    pub fn read(&self) -> Result<Job, Problem> {
        match self.settings.condition {
            Condition::Usable => Ok(self.job.clone()),
            Condition::Broken => Err(Problem::new(Code::BadJob, "the file is not TOML", "fix it")),
            Condition::Missing => Err(Problem::new(Code::BadJob, "there is no such job", "put it back")),
        }
    }

    pub fn hash(&self) -> Digest {
        match self.settings.condition {
            Condition::Usable => Digest::of(&self.job.source),
            Condition::Broken => Digest::of("not TOML"),
            Condition::Missing => Digest::of(""),
        }
    }
}
