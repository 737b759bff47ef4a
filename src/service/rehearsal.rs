//! Trying a policy on resamples of a model's backtest.

use super::{Caller, Result, Service};
use crate::domain::ModelId;
use crate::rules::{self, Rehearsal, RehearsalPlan, Subject};

impl Service {
    /// Under the model's own policy, unless another is named.
    pub async fn rehearse(
        &self,
        caller: &Caller,
        id: &ModelId,
        policy: Option<&str>,
        plan: RehearsalPlan,
    ) -> Result<Rehearsal> {
        let loaded = self.load_model(caller, id).await?;
        let policy = match policy {
            Some(name) => self.policy(caller, name, None).await?,
            None => loaded.policy.clone(),
        };
        Ok(self
            .compute(move || rules::rehearse(&Subject { policy: &policy, ..loaded.subject() }, &plan))
            .await??)
    }
}
