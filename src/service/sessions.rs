//! Signing in to the dashboard. Sessions live in the database, so every replica knows them.

use chrono::{TimeDelta, Utc};

use super::keys::{hash_secret, new_secret};
use super::{Caller, Result, Service};
use crate::domain::Role;
use crate::store::sessions;

pub const SESSION_LENGTH: TimeDelta = TimeDelta::days(7);

impl Service {
    /// Trades a key for a session's token, so that the browser never keeps the key.
    pub async fn sign_in(&self, key: &str) -> Result<String> {
        let caller = self.authenticate(key).await?;
        caller.has_role(Role::Read)?;
        let token = new_secret();
        let (hash, until) = (hash_secret(&token), Utc::now() + SESSION_LENGTH);
        self.db.run(async |conn| sessions::insert(conn, &hash, caller.id, until).await).await?;
        Ok(token)
    }

    pub async fn session_caller(&self, token: &str) -> Result<Option<Caller>> {
        let hash = hash_secret(token);
        Ok(self.db.run(async |conn| sessions::key(conn, &hash).await).await?.map(Caller::from))
    }

    pub async fn sign_out(&self, token: &str) -> Result<()> {
        let hash = hash_secret(token);
        Ok(self.db.run(async |conn| sessions::delete(conn, &hash).await).await?)
    }
}
