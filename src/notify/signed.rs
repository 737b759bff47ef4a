//! The event as JSON, signed as Standard Webhooks lays down.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, Utc};
use serde_json::json;
use standardwebhooks::{HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP, Webhook};

use super::{Destination, Notice, Request, Site, TEST_TYPE};

pub fn new_secret() -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>()))
}

/// Signed with each secret: there are two during a rotation.
pub(super) fn request(
    destination: &Destination,
    secrets: &[String],
    notice: &Notice,
    site: &Site,
    now: DateTime<Utc>,
) -> Request {
    let body = match &notice.event {
        Some(event) => {
            let mut body = json!(event);
            body["data"]["url"] = site.page(&event.data.model).into();
            body
        }
        None => json!({"type": TEST_TYPE, "timestamp": notice.created_at, "data": {"url": site.home()}}),
    };
    let mut request = Request::new(destination.expose().clone(), &body);
    let sign = |secret: &String| {
        Webhook::new(secret).ok()?.sign(&notice.id, now.timestamp(), request.body.as_bytes()).ok()
    };
    let signatures: Vec<String> = secrets.iter().filter_map(sign).collect();
    request.headers = vec![
        (HEADER_WEBHOOK_ID, notice.id.clone()),
        (HEADER_WEBHOOK_TIMESTAMP, now.timestamp().to_string()),
        (HEADER_WEBHOOK_SIGNATURE, signatures.join(" ")),
    ];
    request
}
