//! One attempt at a run, from its inputs to its seal.

use std::path::PathBuf;

use handoff_data::{DataArtifact, Library};
use handoff_schemas::{
    Code, Name, Problem, RunId,
    check::{self, Faults, Files, Inputs},
    decision::{Action, Choice, Decision},
    job::Job,
    json,
    plan::{JOB_FILE, PLAN_FILE, Plan, PlannedInput, TRANSCRIPT_FILE, artifact_file},
    text,
    transcript::Call,
};
use handoff_store::{Draft, JobRuns};

use crate::{Planner, memory::Memory, repair::Earlier};

/// Whoever decides and writes: a model, or a person.
pub(crate) trait Author {
    /// Returns a decision that [`Attempt::resolve`] passed.
    fn decide(&mut self, attempt: &mut Attempt<'_>) -> Result<Decision, Problem>;

    /// Returns a text that [`Attempt::check`] passed.
    fn write(
        &mut self,
        attempt: &mut Attempt<'_>,
        decision: &Decision,
        artifact: &Name,
    ) -> Result<String, Problem>;
}

/// Why a decision or a text was not taken.
pub(crate) enum Miss {
    /// It was refused, and its author may try again.
    Refused(Faults),
    /// Something else went wrong, which another try would not mend.
    Stopped(Problem),
}

impl From<Faults> for Miss {
    fn from(faults: Faults) -> Self {
        Self::Refused(faults)
    }
}

impl From<Problem> for Miss {
    fn from(problem: Problem) -> Self {
        Self::Stopped(problem)
    }
}

pub(crate) struct Attempt<'a> {
    pub planner: &'a Planner<'a>,
    pub job: &'a Job,
    pub run: RunId,
    pub inputs: Inputs,
    pub input_records: Vec<PlannedInput>,
    pub draft: Draft<'a>,
    pub memory: &'a Memory,
}

impl<'a> Attempt<'a> {
    pub fn start(
        planner: &'a Planner<'a>,
        job: &'a Job,
        runs: &'a JobRuns<'a>,
        run: RunId,
        memory: &'a Memory,
    ) -> Result<Self, Problem> {
        // Read now, even those that may not be needed, so that each is recognised if it turns up in a text.
        // One that is missing is reported by whatever needs it.
        job.planner_secrets().for_each(|secret| drop(planner.home.secrets.read(secret)));
        if planner.home.secrets.appear_in(&String::from_utf8_lossy(&job.source)) {
            let message = format!("jobs/{}.toml holds the value of one of its own secrets", job.name);
            return Err(Problem::new(
                Code::BadJob,
                message,
                "take it out: the job is copied into every run folder",
            ));
        }
        tracing::info!("planning {}/{run}", job.name);
        Ok(Self {
            planner,
            job,
            run,
            inputs: Inputs::new(),
            input_records: Vec::new(),
            memory,
            draft: runs.draft(run)?,
        })
    }

    /// Seals the run, or keeps what there is of it as a failed attempt.
    pub fn make(mut self, author: &mut dyn Author, earlier: Option<&Earlier>) -> Result<PathBuf, Problem> {
        match self.fill(author, earlier) {
            Ok(()) => self.draft.seal().inspect(|folder| tracing::info!("sealed {}", folder.display())),
            Err(problem) => {
                let message =
                    format!("{}. Nothing was sealed", self.planner.home.secrets.redact(&problem.message));
                let mut problem = Problem { message, ..problem };
                if let Ok(folder) = self.draft.keep_as_failed(&problem, self.planner.home.now()) {
                    problem.hint += &format!("\n  the attempt is kept in {}", folder.display());
                }
                Err(problem)
            }
        }
    }

    fn fill(&mut self, author: &mut dyn Author, earlier: Option<&Earlier>) -> Result<(), Problem> {
        self.draft.append(JOB_FILE, &self.job.source)?;
        self.draft.append(TRANSCRIPT_FILE, &[])?;
        let data = DataArtifact::open_all(self.job, Library(self.planner.home))?;
        self.gather_inputs(earlier)?;
        // Computed now, so that bad data costs no model call. An empty input is a skip, and is not bad.
        let data_files = match self.compute(&data) {
            Err(problem) if self.empty_input().is_none() => return Err(problem),
            computed => computed,
        };

        let decision = author.decide(self)?;
        if decision.action == Action::GiveUp {
            let message = format!("the decision was to give up: {:?}", text::shorten(&decision.reason, 500));
            return Err(Problem::new(Code::GaveUp, message, "mend the prompt or the inputs, and plan again"));
        }
        let plan =
            Plan::new(self.job, self.run, self.planner.home.now(), self.input_records.clone(), decision);
        self.draft.append(PLAN_FILE, json::pretty(&plan).as_bytes())?;
        tracing::info!("{}", summary(&plan.decision));

        if !plan.constraints.data.is_empty() {
            let is_planned = |file: &String| plan.artifacts.iter().any(|artifact| artifact.file == *file);
            let mut planned = data_files?.into_iter().filter(|(file, _)| is_planned(file));
            planned.try_for_each(|(file, bytes)| self.draft.append(&file, &bytes))?;
        }
        for name in plan.decision.content.keys() {
            let body = author.write(self, &plan.decision, name)?;
            self.draft.append(&artifact_file(name), body.as_bytes())?;
        }
        earlier.map_or(Ok(()), |earlier| earlier.require_finished_steps(&plan, self.draft.files()))?;
        // Exactly what the executor will do, so that nothing is sealed only to be refused.
        check::run(self.job, &Plan::read(&self.draft.files()[PLAN_FILE])?, self.draft.files()).map(drop)
    }

    fn compute(&self, artifacts: &[DataArtifact<'_>]) -> Result<Files, Problem> {
        let mut all = Files::new();
        for artifact in artifacts {
            let (files, report) = artifact.compute(&self.inputs, &self.input_records)?;
            report.notes.iter().for_each(|note| tracing::info!("{}", note));
            tracing::info!("computed rows: {}, issues: {}", report.rows, report.issues);
            all.extend(files);
        }
        Ok(all)
    }

    /// The first input that is empty, of those that ask for a skip then.
    pub fn empty_input(&self) -> Option<&'a Name> {
        let is_empty =
            |name: &Name| self.inputs.get(name).is_none_or(|text| matches!(text.trim(), "" | "[]"));
        self.job
            .inputs
            .iter()
            .find(|(name, input)| input.skip_if_empty && is_empty(name))
            .map(|(name, _)| name)
    }

    pub fn record(&mut self, call: &Call) -> Result<(), Problem> {
        self.draft.append(TRANSCRIPT_FILE, json::line(call).as_bytes())
    }

    pub fn resolve(&self, choice: Choice) -> Result<Decision, Faults> {
        let decision = choice.resolve(self.job, &self.inputs)?;
        self.memory.require_new_title(&decision)?;
        self.no_secret_in(&json::line(&decision)).map(|()| decision)
    }

    /// Every check of an artifact, the operator's own last.
    pub fn check(&self, decision: &Decision, name: &Name, body: &str) -> Result<(), Miss> {
        self.no_secret_in(body)?;
        check::artifact(self.job, decision, name, body, &self.inputs)?;
        Ok(self.planner.home.operator_check(
            self.job,
            self.run.slot,
            name,
            &decision.content[name],
            body,
        )??)
    }

    fn no_secret_in(&self, text: &str) -> Result<(), Faults> {
        if self.planner.home.secrets.appear_in(text) {
            Err(Faults::one("it holds one of the job's secrets"))
        } else {
            Ok(())
        }
    }
}

fn summary(decision: &Decision) -> String {
    let title = decision.content.values().find_map(|content| content.title.as_deref());
    format!("decided to {}: {}", decision.action, text::quote(title.unwrap_or(&decision.reason)))
}
