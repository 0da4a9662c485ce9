//! One step for each pairing of a destination's kind with a class that it can have.

/// While the home has this file, commands act so late that they outlive a killed executor.
pub const SLOW_COMMANDS: &str = "slow";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RecoveryStrategy {
    Keyed,
    Searchable,
    Blind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Directory,
    BlindWebhook,
    KeyedWebhook,
    ProbedCommand,
    BlindCommand,
    KeyedCommand,
}

impl Step {
    pub const ALL: [Self; 6] = [
        Self::Directory,
        Self::BlindWebhook,
        Self::KeyedWebhook,
        Self::ProbedCommand,
        Self::BlindCommand,
        Self::KeyedCommand,
    ];

    /// Also the name of its destination.
    pub fn id(self) -> &'static str {
        match self {
            Self::Directory => "directory",
            Self::BlindWebhook => "blind_webhook",
            Self::KeyedWebhook => "keyed_webhook",
            Self::ProbedCommand => "probed_command",
            Self::BlindCommand => "blind_command",
            Self::KeyedCommand => "keyed_command",
        }
    }

    pub fn with_id(id: &str) -> Self {
        Self::ALL.into_iter().find(|step| step.id() == id).expect("the step is one of ours")
    }

    pub fn class(self) -> RecoveryStrategy {
        match self {
            Self::KeyedWebhook | Self::KeyedCommand => RecoveryStrategy::Keyed,
            Self::Directory | Self::ProbedCommand => RecoveryStrategy::Searchable,
            Self::BlindWebhook | Self::BlindCommand => RecoveryStrategy::Blind,
        }
    }

    /// Its part of the job file. What it sends ends up at `received/ID`: a file in that folder, or a
    /// line in that file.
    pub fn toml(self, webhook_url: &str) -> String {
        let id = self.id();
        let webhook = format!("kind = 'webhook'\nurl = '{webhook_url}'");
        let script = format!("test -e {SLOW_COMMANDS} && sleep 0.03; echo $HANDOFF_KEY >>received/{id}");
        let command = format!("kind = 'command'\nargv = ['sh', '-c', '{script}']");
        // So short a wait is honest on any machine: these commands have acted by the time they end, and a
        // receiver that keeps every key drops a request however late it is.
        let lands = "lands_within = '1ms'";
        let destination = match self {
            Self::Directory => format!("kind = 'directory'\npath = 'received/{id}'"),
            Self::BlindWebhook => webhook,
            Self::KeyedWebhook => format!("{webhook}\n{lands}\nidempotent = true"),
            Self::ProbedCommand => format!("{command}\n{lands}\nprobe = ['test', '-s', 'received/{id}']"),
            Self::BlindCommand => command,
            Self::KeyedCommand => format!("{command}\n{lands}\nidempotent = true"),
        };
        format!("[destinations.{id}]\n{destination}\n[[steps]]\nid = '{id}'\nto = '{id}'\nsend = 'article'\n")
    }
}
