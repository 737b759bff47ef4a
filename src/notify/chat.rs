//! What a chat message says: one event in full, or a digest of many.

use super::wording::{self, BY_URGENCY, TEST_TEXT, TEST_TITLE, fit, label};
use super::{Destination, Notice, Request, Site};
use crate::domain::{Event, EventType, ModelId};

const REASON_BYTES: usize = 400;
/// Kept free for the line that counts the reasons left out.
const FOOTNOTE_BYTES: usize = 40;
/// A digest of up to this many models gives the first reason of each.
const FEW: usize = 5;

/// How one provider wants its text.
pub struct Style {
    /// The most bytes in a message's text, apart from its title and link.
    pub room: usize,
    /// Writes one character of users' text so that it stays text.
    pub escape: fn(char, &mut String),
    /// Put on both sides of a model's id.
    pub quote: &'static str,
    pub request: fn(&Destination, &Post) -> Request,
}

pub struct Post {
    pub covers: Vec<usize>,
    /// Our own words, and at most one model id. Not escaped.
    pub title: String,
    /// Escaped, and within the style's room.
    pub text: String,
    pub link: String,
    /// The most pressing type of event in it.
    pub urgency: Option<EventType>,
}

/// A word joiner after `@` keeps a chat from reading what follows as someone to notify.
pub fn without_mention(c: char, out: &mut String) {
    out.push(c);
    if c == '@' {
        out.push('\u{2060}');
    }
}

impl Post {
    /// `notices` holds at least one.
    pub fn new(notices: &[Notice], site: &Site, style: &Style) -> Self {
        let events = notices.iter().enumerate().filter_map(|(at, notice)| Some((at, notice.event.as_ref()?)));
        let mut events: Vec<_> = events.collect();
        events.sort_by_key(|(_, event)| BY_URGENCY.iter().position(|&urgency| urgency == event.event_type));
        match events[..] {
            [] => Self {
                covers: vec![0],
                title: TEST_TITLE.into(),
                text: TEST_TEXT.into(),
                link: site.home().into(),
                urgency: None,
            },
            [(at, event)] => Self {
                covers: vec![at],
                title: wording::title(event),
                text: in_full(event, style),
                link: site.page(&event.data.model),
                urgency: Some(event.event_type),
            },
            _ => Self::digest(&events, site, style),
        }
    }

    fn digest(events: &[(usize, &Event)], site: &Site, style: &Style) -> Self {
        let name = |model: &ModelId| format!("{0}{model}{0}", style.quote);
        let mut text = String::new();
        let mut counts: Vec<(EventType, usize)> = Vec::new();
        let mut covers = Vec::new();
        for &(at, event) in events {
            let same_type = counts.last().is_some_and(|&(last, _)| last == event.event_type);
            let (label, name) = (label(event.event_type), name(&event.data.model));
            let entry = match event.data.reasons.first() {
                Some(reason) if events.len() <= FEW => {
                    format!("\n{label}: {name}. {}", fit(&reason.message, REASON_BYTES, style.escape))
                }
                _ if same_type && events.len() > FEW => format!(", {name}"),
                _ => format!("\n{label}: {name}"),
            };
            if text.len() + entry.len() > style.room {
                break;
            }
            text += &entry;
            covers.push(at);
            match counts.last_mut() {
                Some((_, count)) if same_type => *count += 1,
                _ => counts.push((event.event_type, 1)),
            }
        }
        let count = |&(event_type, count)| format!("{count} {}", label(event_type).to_lowercase());
        let summary: Vec<String> = counts.iter().map(count).collect();
        Self {
            title: format!("{} models changed: {}", covers.len(), summary.join(", ")),
            text: text.trim_start().into(),
            link: site.home().into(),
            urgency: counts.first().map(|&(event_type, _)| event_type),
            covers,
        }
    }
}

fn in_full(event: &Event, style: &Style) -> String {
    let mut text = wording::standing(event);
    for (shown, reason) in event.data.reasons.iter().enumerate() {
        let line = format!("\n• {}", fit(&reason.message, REASON_BYTES, style.escape));
        if text.len() + line.len() + FOOTNOTE_BYTES > style.room {
            text += &format!("\n… and {} more.", event.data.reasons.len() - shown);
            break;
        }
        text += &line;
    }
    text
}
