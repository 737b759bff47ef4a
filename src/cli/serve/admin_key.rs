//! Sees to it that somebody can administer the service.

use anyhow::Context;

use crate::config::DataDir;
use crate::domain::Refusal;
use crate::service::keys::new_secret;
use crate::service::{Error, Service};

const STRONG_CHARS: usize = 16;

pub enum AdminKey {
    /// In the data folder.
    Saved(String),
    Supplied,
    /// Another replica made it, or the saved one was revoked.
    Elsewhere,
}

pub async fn establish(service: &Service, folder: &DataDir) -> anyhow::Result<AdminKey> {
    if let Some(key) = &service.config().admin_key {
        install_supplied(service, key.expose()).await?;
        return Ok(AdminKey::Supplied);
    }
    let mut saved = folder.admin_key();
    if !service.has_admin_key().await? {
        // Saved before it is installed, so that a crash in between locks nobody out.
        let key = saved.get_or_insert_with(new_secret);
        folder
            .save_admin_key(key)
            .context("supply EDGEWATCH_ADMIN_KEY, or a --data-dir that can be written")?;
        service.install_admin_key(key).await?;
    }
    Ok(match saved {
        Some(key) if administers(service, &key).await? => AdminKey::Saved(key),
        _ => AdminKey::Elsewhere,
    })
}

async fn install_supplied(service: &Service, key: &str) -> anyhow::Result<()> {
    if key.is_empty() || !key.chars().all(|c| c.is_ascii_graphic()) {
        let refusal = Refusal::invalid("invalid_config", "the admin key could not be sent in a header");
        return Err(refusal.remedy("use ASCII with no spaces, such as `openssl rand -hex 32` prints").into());
    }
    if key.len() < STRONG_CHARS {
        tracing::warn!(
            "the supplied admin key is short enough to guess; use {STRONG_CHARS} characters or more"
        );
    }
    service.install_admin_key(key).await?;
    if !administers(service, key).await? {
        tracing::warn!(
            "the supplied admin key was revoked, or has a lesser role, and stays so; supply a new one"
        );
    }
    Ok(())
}

async fn administers(service: &Service, key: &str) -> Result<bool, Error> {
    match service.authenticate(key).await {
        Err(Error::Unauthenticated) => Ok(false),
        caller => Ok(caller?.is_admin()),
    }
}
