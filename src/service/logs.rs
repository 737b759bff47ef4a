//! Reads the event log and the audit log.

use super::{Caller, Result, Service};
use crate::domain::ModelId;
use crate::store::audit::{self, AuditEntry};
use crate::store::events::{self, EventFilter, LoggedEvent};

impl Service {
    pub async fn events(
        &self,
        caller: &Caller,
        filter: &EventFilter,
        cursor: Option<i64>,
        limit: i64,
    ) -> Result<Vec<LoggedEvent>> {
        filter.model.as_ref().map_or_else(|| caller.may_read_fleet(), |id| caller.may_read(id))?;
        Ok(self.db.run(async |conn| events::list(conn, filter, cursor, limit).await).await?)
    }

    pub async fn audit(
        &self,
        caller: &Caller,
        model: Option<&ModelId>,
        action: Option<&str>,
        cursor: Option<i64>,
        limit: i64,
    ) -> Result<Vec<AuditEntry>> {
        caller.may_administer()?;
        Ok(self.db.run(async |conn| audit::list(conn, model, action, cursor, limit).await).await?)
    }
}
