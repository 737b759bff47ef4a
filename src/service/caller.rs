//! Who is calling, and what each role may do.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Error, Result};
use crate::domain::{ModelId, Role};
use crate::store::keys::Key;

#[derive(Debug, Clone)]
pub struct Caller {
    /// The key's id, or 0 for the service itself.
    pub id: i64,
    /// What the audit log calls it.
    pub name: Arc<str>,
    pub role: Role,
    /// The only models that it reaches; all when `None`.
    pub models: Option<Arc<BTreeSet<ModelId>>>,
}

impl From<Key> for Caller {
    fn from(key: Key) -> Self {
        let models = key.models.map(|models| Arc::new(models.into_iter().collect()));
        Self { id: key.id, name: key.name.into(), role: key.role, models }
    }
}

impl Caller {
    /// The service acting by itself, as when it loads the demo.
    pub fn system() -> Self {
        Self { id: 0, name: "edgewatch".into(), role: Role::Admin, models: None }
    }

    pub fn is_admin(&self) -> bool {
        self.role == Role::Admin
    }

    pub fn may_administer(&self) -> Result<()> {
        self.has_role(Role::Admin)
    }

    /// Anything that names or covers all models.
    pub fn may_read_fleet(&self) -> Result<()> {
        self.has_role(Role::Read)?;
        self.reaches_every_model()
    }

    /// A price moves the verdict of every model that reads it.
    pub fn may_post_prices(&self) -> Result<()> {
        self.has_role(Role::Write)?;
        self.reaches_every_model()
    }

    fn reaches_every_model(&self) -> Result<()> {
        match self.models {
            None => Ok(()),
            Some(_) => Err(Error::Forbidden("this key is limited to named models".to_owned())),
        }
    }

    /// A model's settings, rows and studies.
    pub fn may_read(&self, model: &ModelId) -> Result<()> {
        self.has_role(Role::Read)?;
        self.may_see_verdict(model)
    }

    pub fn may_write(&self, model: &ModelId) -> Result<()> {
        self.has_role(Role::Write)?;
        self.may_see_verdict(model)
    }

    /// A model's health and verdict, which every role reads.
    pub fn may_see_verdict(&self, model: &ModelId) -> Result<()> {
        match &self.models {
            Some(models) if !models.contains(model) => {
                Err(Error::Forbidden(format!("this key does not reach the model `{model}`")))
            }
            _ => Ok(()),
        }
    }

    /// Admins have every role.
    pub fn has_role(&self, role: Role) -> Result<()> {
        if self.role == role || self.is_admin() {
            return Ok(());
        }
        Err(Error::Forbidden(format!("this needs the role `{role}`, and the key has `{}`", self.role)))
    }
}
