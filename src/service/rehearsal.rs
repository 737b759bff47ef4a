//! Trying a policy on resamples of a model's backtest.

use super::{Caller, Result, Service};
use crate::domain::ModelId;
use crate::rules::{self, Policy, Rehearsal, RehearsalPlan, Subject};

/// The policy to rehearse.
pub enum Candidate<'a> {
    /// The one that the model is under.
    Own,
    Named(&'a str),
    /// TOML that has not been stored.
    Draft(&'a str),
}

impl Service {
    pub async fn rehearse(
        &self,
        caller: &Caller,
        id: &ModelId,
        candidate: Candidate<'_>,
        plan: RehearsalPlan,
    ) -> Result<Rehearsal> {
        let loaded = self.load_model(caller, id).await?;
        let policy = match candidate {
            Candidate::Draft(source) => Policy::parse("draft", source)?.into(),
            Candidate::Named(name) => self.policy(caller, name, None).await?,
            Candidate::Own => loaded.policy.clone(),
        };
        Ok(self
            .compute(move || rules::rehearse(&Subject { policy: &policy, ..loaded.subject() }, &plan))
            .await??)
    }
}
