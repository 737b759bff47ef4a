//! Telegram's `sendMessage`, as plain text.

use serde_json::json;

use super::chat::{Post, Style, without_mention};
use super::{Destination, Request};

/// A message holds 4,096 characters, which leaves some for the title and the link.
pub const STYLE: Style = Style { room: 3500, escape: without_mention, quote: "", request };

fn request(destination: &Destination, post: &Post) -> Request {
    let (url, chat_id) = destination.without_recipient();
    let body = json!({
        "chat_id": chat_id,
        "text": format!("{}\n{}\n{}", post.title, post.text, post.link),
        "link_preview_options": {"is_disabled": true},
    });
    Request::new(url, &body)
}
