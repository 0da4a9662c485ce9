//! The job's file, and the ways in which an operator edits it.

use chrono::TimeDelta;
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

/// The parameter that names an item, in a job with `each`.
pub const ITEM: &str = "item";
/// A feed shows its newest few items.
pub const FEED_LENGTH: u32 = 4;
pub const ONCE_PER: TimeDelta = TimeDelta::minutes(100);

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Each step sends one text about all the items.
    Plain,
    /// Each step sends a text for each item.
    Each,
    /// As `Plain`, and the first step has `once_per`.
    OncePer,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub shape: Shape,
    /// The operator has meant to write `once_per`, and has not.
    pub lacks_once_per: bool,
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
    pub fn draw(dice: &Dice, shape: Shape) -> Self {
        let step = |index| Step {
            name: format!("step{index}"),
            class: dice.pick(&CLASSES).unwrap_or(RecoveryStrategy::Blind),
            stops_on_failure: dice.one_in(2),
        };
        Self {
            shape,
            lacks_once_per: false,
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
        if self.shape == Shape::Each {
            text += &format!("artifacts.{TEXT}.each = '{ITEM}'\n");
        }
        for Step { name, .. } in &self.steps {
            text += &format!("destinations.{name} = {{ kind = 'webhook', url = 'https://{host}/{name}' }}\n");
        }
        for Step { name, stops_on_failure, .. } in &self.steps {
            let on_failure = if *stops_on_failure { "stop" } else { "continue" };
            text += &format!("[[steps]]\nid = '{name}'\nto = '{name}'\nsend = '{TEXT}'\n");
            text += &format!("on_failure = '{on_failure}'\n");
            if self.shape == Shape::Each {
                text += &format!("times = {{ min = 0, max = {FEED_LENGTH} }}\nkey = ['{ITEM}']\n");
                text += &format!("params.{ITEM} = {{ from = 'inputs.{FEED}', field = '' }}\n");
            }
            if self.has_once_per(name) && !self.lacks_once_per {
                text += &format!("once_per = '{}m'\n", ONCE_PER.num_minutes());
            }
        }
        text
    }

    pub fn has_once_per(&self, step: &str) -> bool {
        self.shape == Shape::OncePer && self.steps[0].name == step
    }

    pub fn step_of(&self, effect: &str) -> &Step {
        self.steps.iter().find(|known| effect.starts_with(&known.name)).expect("a step of the job")
    }

    pub fn class_of(&self, effect: &str) -> RecoveryStrategy {
        self.step_of(effect).class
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
