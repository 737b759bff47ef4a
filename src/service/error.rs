//! Why a use case did not go through.

use std::sync::Arc;

use crate::domain::{ModelId, Refusal};
use crate::store;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Cheap to clone, since one failed commit answers many requests.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    NotFound(Refusal),
    #[error("send a valid key as `Authorization: Bearer KEY`")]
    Unauthenticated,
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Overloaded(&'static str),
    #[error("the database is not answering: {0}")]
    Unavailable(Arc<sqlx::Error>),
    #[error("{0:#}")]
    Internal(Arc<anyhow::Error>),
}

impl Error {
    pub fn not_found(code: &'static str, cause: impl Into<String>) -> Self {
        Self::NotFound(Refusal::invalid(code, cause))
    }

    pub fn unknown_model(id: &ModelId) -> Self {
        Self::NotFound(no_such_model(id))
    }
}

pub(super) fn no_such_model(id: &ModelId) -> Refusal {
    let refusal = Refusal::invalid("unknown_model", "no such model").field("model").value(id);
    refusal.remedy(format!("an admin creates it with PUT /v1/models/{id}, or posts with `?create=true`"))
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        if store::is_transient(&error) {
            Self::Unavailable(Arc::new(error))
        } else {
            Self::Internal(Arc::new(error.into()))
        }
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::Internal(Arc::new(error))
    }
}
