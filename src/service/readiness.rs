//! Whether this replica is doing its job.

use std::time::Duration;

use sqlx::Connection;

use super::Service;

#[derive(Debug, thiserror::Error)]
pub enum NotReady {
    #[error("the database is not answering")]
    Database,
    #[error("the scheduler has not finished a pass for {} s", .0.as_secs())]
    Scheduler(Duration),
}

impl Service {
    pub async fn readiness(&self) -> Result<(), NotReady> {
        self.db.run(async |conn| conn.ping().await).await.map_err(|_| NotReady::Database)?;
        // A sound pass starts within the interval and ends within the lease.
        let scheduler = &self.config.scheduler;
        match self.scheduler_heartbeat().elapsed() {
            silence if silence > 2 * scheduler.interval + scheduler.lease => {
                Err(NotReady::Scheduler(silence))
            }
            _ => Ok(()),
        }
    }
}
