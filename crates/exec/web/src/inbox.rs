//! The inbox: whatever needs a person, from the same alerts as `executor status`, and then a line for each job.
//!
//! It opens only the runs that are open or have an alert, so its cost does not grow with the past.

use std::{
    collections::{BTreeSet, HashMap},
    io::ErrorKind,
};

use askama::Template;
use handoff_home::Home;
use handoff_scheduler::folder_name;
use handoff_schemas::{Name, Problem, RunId, job::Zone, text};
use handoff_status::{
    Alert, AlertCause, JobState, JobStatus, JobWorld, RunState,
    index::{Index, IndexEntry},
    monitored_jobs,
    review::{self, RunSummary, counted},
};
use handoff_store::{Pause, RepairRequests};

use crate::{
    badge::Badge,
    chrome::Chrome,
    history::attempt_folder,
    page,
    routes::{Visit, run_folder},
};

/// For each job. Doubts come first, then the newest.
const OPEN_RUNS_MAX: usize = 100;
const SLOTS_SHOWN: usize = 10;
const GIST_CHARS_MAX: usize = 300;

#[derive(Template)]
#[template(path = "inbox.html")]
pub(crate) struct Inbox<'a> {
    chrome: &'a Chrome,
    /// What is wrong with the home as a whole, each under its heading.
    notices: Vec<(&'static str, Problem)>,
    rows: Vec<Row>,
    jobs: Vec<JobRow>,
}

/// In their order on the page.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    InDoubt,
    NotWorking,
    Waiting,
    Noted,
    OnTheirWay,
}

struct Row {
    section: Section,
    run: Option<RunId>,
    link: String,
    badge: Badge,
    title: String,
    context: String,
    gist: String,
    time_left: Option<String>,
}

struct JobRow {
    name: String,
    link: String,
    state: JobState,
    when: String,
    /// Oldest first, each by its latest run.
    slots: Vec<Badge>,
}

/// What the inbox takes from a job's index.
struct Indexed {
    recent: Vec<IndexEntry>,
    open: Vec<IndexEntry>,
    attempt: Option<String>,
}

/// One job, while its rows are made.
struct JobView<'a> {
    chrome: &'a Chrome,
    name: Name,
    zone: Zone,
    summaries: HashMap<RunId, RunSummary>,
}

impl<'a> Inbox<'a> {
    pub fn gather(visit: &'a Visit, home: &Home, world: &dyn JobWorld) -> Self {
        let mut inbox =
            Self { chrome: &visit.chrome, notices: Vec::new(), rows: Vec::new(), jobs: Vec::new() };
        if let Err(problem) = home.named_jobs(None).and_then(|_| handoff_status::jobs_with_records(world)) {
            inbox.notices.push(("This may be the wrong home", problem));
        }
        // If it cannot be read, each job says so.
        if let Ok(Some(pause)) = Pause::read(world.disk(), &world.runs(), None) {
            inbox.notices.push(("Everything is paused", pause.problem()));
        }
        for name in monitored_jobs(world) {
            let (status, indexed) = visit.site.caches.of(&name).status(world, &name, Indexed::of);
            if world.has_job_file(&name) || !status.alerts.is_empty() {
                inbox.add_job(world, status, indexed);
            }
        }
        inbox.rows.sort_by_key(|row| (row.section, row.run));
        inbox.jobs.sort_by_key(|job| std::cmp::Reverse(job.state));
        inbox
    }

    fn add_job(
        &mut self,
        world: &dyn JobWorld,
        status: JobStatus,
        Indexed { recent, mut open, attempt }: Indexed,
    ) {
        let name = folder_name(&status.job);
        open.sort_by_key(|entry| std::cmp::Reverse((entry.state == RunState::InDoubt, entry.id)));
        let alerts: Vec<_> = status.alerts.iter().filter(|alert| alert.state != JobState::Waiting).collect();
        // One that cannot be read is among the job's alerts.
        let requests = RepairRequests::of(world.disk(), &world.runs(), &name).all().unwrap_or_default();
        let has_repair =
            |run: &RunId| run.next().is_some_and(|next| run_folder(world, &name, next).is_some());
        let being_repaired: Vec<_> = requests
            .iter()
            .filter(|(run, it)| it.due_at.is_some() && !has_repair(run))
            .map(|(run, _)| *run)
            .collect();
        let mut listed: BTreeSet<_> = open.iter().map(|entry| entry.id).take(OPEN_RUNS_MAX).collect();
        listed.extend(
            alerts
                .iter()
                .take(OPEN_RUNS_MAX)
                .filter_map(|alert| alert.run)
                .chain(being_repaired.iter().copied()),
        );
        let summary_of = |id: &RunId| Some((*id, review::summarize(world, &run_folder(world, &name, id)?)));
        let view = JobView {
            chrome: self.chrome,
            summaries: listed.iter().filter_map(summary_of).collect(),
            // Why a job cannot be read is among its alerts.
            zone: world.read_job(&status.job).map(|job| job.zone).unwrap_or_default(),
            name,
        };

        for alert in alerts.iter().take(OPEN_RUNS_MAX) {
            let is_ledger_closed = || {
                let listed = world.disk().list(&world.ledger_folder().job(&view.name));
                listed.is_err_and(|error| error.kind() != ErrorKind::NotFound)
            };
            if matches!(alert.cause, AlertCause::Unreadable(what) if what == "ledger" || is_ledger_closed()) {
                self.note_unreadable_ledger(alert);
                continue;
            }
            alert.run.inspect(|run| _ = listed.remove(run));
            self.rows.push(view.alert_row(alert, attempt.as_deref()));
        }
        self.rows
            .extend(listed.into_iter().filter_map(|run| view.run_row(run, being_repaired.contains(&run))));
        if let Some(pause) = status.paused.as_ref().filter(|pause| pause.job.is_some()) {
            self.rows.push(view.job_row(
                Section::Noted,
                Badge::of_job(JobState::Paused),
                "Paused",
                &pause.problem().message,
            ));
        }
        let left_out = open.len().max(alerts.len()).saturating_sub(OPEN_RUNS_MAX);
        if left_out > 0 {
            let gist = format!("{left_out} more are on the job's page");
            self.rows.push(view.job_row(
                Section::Noted,
                Badge::of_job(status.state),
                "Not all open runs are listed",
                &gist,
            ));
        }

        let latest: Vec<_> =
            recent.chunk_by(|a, b| a.id.slot == b.id.slot).filter_map(<[IndexEntry]>::last).collect();
        let badge = |entry: &&IndexEntry| {
            Badge::of(view.summaries.get(&entry.id).map_or(entry.state, |summary| summary.state))
        };
        let when = match (status.next_slot, latest.last()) {
            (Some(next), _) => format!("next {}", view.zone.describe(next)),
            (None, Some(last)) => format!("latest {}", view.zone.describe(last.id.slot.time())),
            (None, None) => "no runs yet".into(),
        };
        let slots = latest[latest.len().saturating_sub(SLOTS_SHOWN)..].iter().map(badge).collect();
        self.jobs.push(JobRow {
            link: self.chrome.job_link(&view.name),
            name: status.job,
            state: status.state,
            when,
            slots,
        });
    }

    /// Once, for all the jobs that share it.
    fn note_unreadable_ledger(&mut self, alert: &Alert) {
        const HEADING: &str = "The ledger cannot be read, so a doubt or a failure may be missing here";
        if self.notices.iter().all(|(heading, _)| *heading != HEADING) {
            self.notices.extend(alert.line().error.map(|problem| (HEADING, problem)));
        }
    }

    fn sections(&self) -> Vec<(&str, &[Row])> {
        let heading = |section| match section {
            Section::InDoubt => "In doubt",
            Section::NotWorking => "Not working",
            Section::Waiting => "Waiting for review",
            Section::Noted => "Worth knowing",
            Section::OnTheirWay => "On their way",
        };
        self.rows
            .chunk_by(|a, b| a.section == b.section)
            .map(|rows| (heading(rows[0].section), rows))
            .collect()
    }

    fn need_a_person(&self) -> usize {
        self.rows.iter().filter(|row| row.section <= Section::Waiting).count() + self.notices.len()
    }

    fn summary(&self) -> String {
        let runs =
            self.rows.iter().filter(|row| matches!(row.section, Section::InDoubt | Section::Waiting)).count();
        let jobs =
            |is_wanted: fn(JobState) -> bool| self.jobs.iter().filter(|job| is_wanted(job.state)).count();
        let sentence = |count: usize, one: &str, many: &str| match count {
            0 => None,
            1 => Some(format!("One {one}.")),
            _ => Some(format!("{count} {many}.")),
        };
        let sentences = [
            sentence(runs, "run needs you", "runs need you"),
            sentence(jobs(|state| !state.is_healthy()), "job is not working", "jobs are not working"),
            sentence(jobs(|state| state == JobState::Paused), "job is paused", "jobs are paused"),
        ];
        let said = sentences.into_iter().flatten().collect::<Vec<_>>().join(" ");
        if said.is_empty() && self.need_a_person() == 0 { "Nothing is waiting for you.".into() } else { said }
    }
}

impl Indexed {
    fn of(index: &Index) -> Self {
        let open = index.entries().iter().filter(|entry| !entry.state.is_over()).copied().collect();
        Self { recent: index.recent().to_vec(), open, attempt: last_attempt(index) }
    }
}

/// The folder of the newest attempt at planning that failed, in a slot that has no run.
pub(crate) fn last_attempt(index: &Index) -> Option<String> {
    index.failed_attempts().last().map(|(run, number)| attempt_folder(*run, *number))
}

/// The page with an alert's cause, where that is not its job's.
pub(crate) fn link_of(chrome: &Chrome, job: &Name, alert: &Alert, attempt: Option<&str>) -> Option<String> {
    match (&alert.cause, alert.run) {
        (AlertCause::Planning(_), _) => attempt.map(|folder| chrome.run_link(job, folder)),
        (AlertCause::GivenUp(run), _) => Some(chrome.run_link(job, run)),
        (_, run) => run.map(|run| chrome.run_link(job, run)),
    }
}

impl JobView<'_> {
    fn alert_row(&self, alert: &Alert, attempt: Option<&str>) -> Row {
        let section = match alert.state {
            JobState::InDoubt => Section::InDoubt,
            _ if alert.is_alarm => Section::NotWorking,
            _ => Section::Noted,
        };
        let badge = if alert.is_alarm { Badge::of_job(alert.state) } else { Badge::MISSED };
        let headline = text::capitalised(&alert.headline);
        let mut row = self.job_row(section, badge, &headline, &alert.message);
        match alert.run.map(|run| (run, self.summaries.get(&run))) {
            Some((run, Some(RunSummary { title, .. }))) => {
                let message = alert
                    .message
                    .strip_prefix(&format!("{}: ", text::quote(title)))
                    .unwrap_or(&alert.message);
                row.gist = self.gist(&format!("{headline}: {message}"));
                Row { title: title.clone(), gist: row.gist.clone(), ..self.about(run, row) }
            }
            // Its folder is gone, so the job's page has all that is known.
            Some((run, None)) => Row { link: row.link.clone(), ..self.about(run, row) },
            None => Row {
                link: link_of(self.chrome, &self.name, alert, attempt).unwrap_or(row.link.clone()),
                ..row
            },
        }
    }

    /// For a run that has no alarm.
    fn run_row(&self, run: RunId, is_being_repaired: bool) -> Option<Row> {
        let summary = self.summaries.get(&run)?;
        let (section, gist) = match summary.apparent {
            RunState::InDoubt => (Section::InDoubt, &*summary.gist),
            RunState::Waiting => (Section::Waiting, &*summary.gist),
            RunState::Rejected if is_being_repaired => {
                (Section::OnTheirWay, "Rejected, and the planner is to repair it")
            }
            RunState::Ready
            | RunState::Sending
            | RunState::Paused
            | RunState::Deferred(_)
            | RunState::Settling(_) => (Section::OnTheirWay, &*summary.gist),
            // A later success has ended their alarm, or their job has one for them all.
            RunState::Blocked(_) | RunState::LedgerFault(_) | RunState::Unfinished | RunState::Unknown(_) => {
                (Section::Noted, &*summary.gist)
            }
            RunState::Failed(_)
            | RunState::Outdated
            | RunState::Expired
            | RunState::AlreadySent
            | RunState::Published
            | RunState::Skipped
            | RunState::Overtaken
            | RunState::Rejected
            | RunState::Replaced => return None,
        };
        let row = self.job_row(section, Badge::of(summary.state), &summary.title, gist);
        Some(Row { time_left: summary.time_left.clone(), ..self.about(run, row) })
    }

    fn job_row(&self, section: Section, badge: Badge, title: &str, message: &str) -> Row {
        let (link, context) = (self.chrome.job_link(&self.name), self.name.to_string());
        Row {
            section,
            run: None,
            link,
            badge,
            title: title.into(),
            context,
            gist: self.gist(message),
            time_left: None,
        }
    }

    fn about(&self, run: RunId, row: Row) -> Row {
        let repair = if run.previous().is_some() { " · repair" } else { "" };
        let context = format!("{} · {}{repair}", self.name, self.zone.describe(run.slot.time()));
        Row { run: Some(run), link: self.chrome.run_link(&self.name, run), context, ..row }
    }

    fn gist(&self, message: &str) -> String {
        text::shorten(&page::in_zone(message.lines().next().unwrap_or_default(), &self.zone), GIST_CHARS_MAX)
    }
}

impl JobRow {
    /// For whoever cannot see the signs.
    fn slots_in_words(&self) -> String {
        let words: Vec<_> = self.slots.iter().map(|badge| badge.words).collect();
        format!("The latest {}: {}", counted(words.len() as u64, "slot"), words.join(", "))
    }
}
