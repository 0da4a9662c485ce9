//! A program becomes a skill by passing its contract's cases, and passes them again before every use.

use std::sync::Arc;

use handoff_schemas::{
    Code, Digest, FORMAT, Problem,
    data::{Program, SkillFile},
};

use crate::{
    Cases, Contract, Flow, cases,
    language::{self, stage::Compiled},
};

/// A program that fits its contract's types and rules. No case has had a part in that.
pub struct Candidate {
    program: Program,
    compiled: Arc<Compiled>,
}

/// Made only by passing its cases.
pub struct Skill {
    pub file: SkillFile,
    compiled: Arc<Compiled>,
}

/// What a [`Flow`] runs for one step.
pub(crate) struct Runnable {
    pub compiled: Arc<Compiled>,
    /// `None` for a candidate.
    pub skill_sha256: Option<Digest>,
}

impl Candidate {
    pub fn new(program: Program, contract: &Contract) -> Result<Self, String> {
        Ok(Self { compiled: language::compile(&program, contract)?.into(), program })
    }

    /// A flow of this program alone. Its report names no skill.
    pub fn try_out(&self, contract: &Contract) -> Flow {
        Flow::of_one(contract, Runnable { compiled: self.compiled.clone(), skill_sha256: None })
    }

    /// The error may quote an expected result, so it is for a person alone.
    pub fn admit(self, contract: &Contract, cases: &Cases, model: Option<String>) -> Result<Skill, Problem> {
        cases::replay(&cases.0, &self.try_out(contract))
            .map_err(|problem| Problem { code: Code::NotAdmitted, ..problem.about("it fails a case") })?;
        let mut file = SkillFile {
            format: FORMAT,
            family: contract.file.family.clone(),
            contract: contract.name.clone(),
            version: contract.file.version,
            contract_sha256: contract.sha256,
            model,
            program: self.program,
            cases: cases.0.clone(),
            sha256: Digest::of(""),
        };
        file.sha256 = file.digest();
        Ok(Skill { file, compiled: self.compiled })
    }
}

impl Skill {
    pub(crate) fn runnable(self) -> Runnable {
        Runnable { compiled: self.compiled, skill_sha256: Some(self.file.sha256) }
    }

    /// Admits a stored skill afresh, or says why not.
    pub(crate) fn verify(file: SkillFile, contract: &Contract) -> Result<Self, String> {
        if file.format != FORMAT {
            return Err(format!("it has format {}, and this version reads {FORMAT}", file.format));
        }
        if file.digest() != file.sha256 {
            return Err("it has been edited since it was admitted".into());
        }
        if (&file.family, file.version) != (&contract.file.family, contract.file.version) {
            return Err(format!("it is for family `{}`, version {}", file.family, file.version));
        }
        if file.contract_sha256 != contract.sha256 {
            return Err("the contract has been edited since it was admitted".into());
        }
        let cases = Cases::check(file.cases, contract).map_err(|problem| problem.message)?;
        Candidate::new(file.program, contract)?
            .admit(contract, &cases, file.model)
            .map_err(|problem| problem.message)
    }
}
