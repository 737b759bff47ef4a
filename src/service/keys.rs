//! Making, checking and revoking keys.

use std::time::Instant;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::{Caller, Error, Result, Service};
use crate::domain::{ModelId, Refusal, Role, plain_text};
use crate::store::keys::{Key, KeyHash};
use crate::store::{audit, keys};

const MAX_NAME_CHARS: usize = 200;
const MAX_MODELS: usize = 10_000;
/// How long a key is trusted without asking the database, and so how soon all replicas see a revocation.
const TRUST_MILLIS: u128 = 500;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    /// What the audit log calls it.
    #[schema(min_length = 1, max_length = 200)]
    pub name: String,
    pub role: Role,
    /// Limits a read or write key to these models.
    #[schema(min_items = 1, max_items = 10_000)]
    pub models: Option<Vec<ModelId>>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct IssuedKey {
    #[serde(flatten)]
    pub details: Key,
    /// The secret. It is shown this once.
    pub key: String,
}

/// Entries are keyed by the slot of time that they were read in, so that they lapse with no timer and
/// many requests share one lookup.
pub(super) struct KeyCache {
    callers: Cache<(KeyHash, u128), Caller>,
    started: Instant,
}

impl KeyCache {
    pub(super) fn new() -> Self {
        Self { callers: Cache::new(4096), started: Instant::now() }
    }
}

/// 256 random bits, which is why a fast hash is enough to store it.
pub fn new_secret() -> String {
    format!("ew_{}", BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()))
}

pub fn hash_secret(secret: &str) -> KeyHash {
    Sha256::digest(secret).into()
}

impl Service {
    pub async fn authenticate(&self, secret: &str) -> Result<Caller> {
        let hash = hash_secret(secret);
        let slot = self.keys.started.elapsed().as_millis() / TRUST_MILLIS;
        if let Some(caller) = self.keys.callers.get(&(hash, slot)) {
            return Ok(caller);
        }
        Box::pin(self.look_up_key(hash, slot)).await
    }

    async fn look_up_key(&self, hash: KeyHash, slot: u128) -> Result<Caller> {
        let lookup = async {
            let key = self.db.run(async |conn| keys::by_hash(conn, &hash).await).await?;
            key.map(Caller::from).ok_or(Error::Unauthenticated)
        };
        // Requests queue behind one lookup, and must not each wait out a stalled database in turn.
        let entry = (hash, slot);
        let shared = self.keys.callers.get_or_insert_async(&entry, lookup);
        let caller = tokio::time::timeout(self.config.database.timeout, shared).await;
        caller.map_err(|_| sqlx::Error::PoolTimedOut)?
    }

    pub async fn has_admin_key(&self) -> Result<bool> {
        Ok(!self.db.run(async |conn| keys::lock_admins(conn).await).await?.is_empty())
    }

    /// Makes `secret` an admin key, unless it is already known. A revoked key stays revoked.
    pub async fn install_admin_key(&self, secret: &str) -> Result<()> {
        let new = NewKey { name: "admin".to_owned(), role: Role::Admin, models: None };
        self.store_key(&Caller::system(), &new, secret).await.map(drop)
    }

    pub async fn create_key(&self, caller: &Caller, new: NewKey) -> Result<IssuedKey> {
        caller.may_administer()?;
        new.validate()?;
        let key = new_secret();
        let details = self.store_key(caller, &new, &key).await?;
        Ok(IssuedKey { details: details.ok_or_else(|| anyhow::anyhow!("a random key came up twice"))?, key })
    }

    async fn store_key(&self, caller: &Caller, new: &NewKey, secret: &str) -> Result<Option<Key>> {
        let hash = hash_secret(secret);
        self.db
            .transaction(async |conn| {
                let key = keys::insert(conn, &hash, &new.name, new.role, new.models.as_deref()).await?;
                if let Some(key) = &key {
                    audit::record(conn, &caller.name, "key.created", None, json!(key)).await?;
                }
                Ok(key)
            })
            .await
    }

    pub async fn list_keys(&self, caller: &Caller, after: Option<i64>, limit: i64) -> Result<Vec<Key>> {
        caller.may_administer()?;
        Ok(self.db.run(async |conn| keys::list(conn, after, limit).await).await?)
    }

    pub async fn revoke_key(&self, caller: &Caller, id: i64) -> Result<()> {
        caller.may_administer()?;
        self.db
            .transaction(async |conn| {
                if keys::lock_admins(conn).await? == [id] {
                    let refusal = Refusal::conflict("last_admin_key", "this is the only admin key");
                    return Err(Error::from(refusal.remedy("make another one first")));
                }
                let key = keys::revoke(conn, id).await?;
                let key = key.ok_or_else(|| Error::not_found("unknown_key", "no such key"))?;
                Ok(audit::record(conn, &caller.name, "key.revoked", None, json!(key)).await?)
            })
            .await?;
        self.keys.callers.clear();
        Ok(())
    }
}

impl NewKey {
    fn validate(&self) -> Result<(), Refusal> {
        let refuse = |field, cause| Err(Refusal::invalid("invalid_key", cause).field(field));
        plain_text("name", &self.name, MAX_NAME_CHARS)?;
        match &self.models {
            _ if self.name.trim().is_empty() => refuse("name", "a key needs a name".to_owned()),
            Some(_) if self.role == Role::Admin => {
                refuse("models", "an admin key reaches all models".to_owned())
            }
            Some(models) if !(1..=MAX_MODELS).contains(&models.len()) => {
                refuse("models", format!("name 1 to {MAX_MODELS} models, or leave the list out to reach all"))
            }
            _ => Ok(()),
        }
    }
}
