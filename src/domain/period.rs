//! The step of a model's time.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use chrono::{Datelike, Months};
use serde::{Deserialize, Serialize};

use super::{PeriodTime, Refusal, Time};

const SECONDS_A_DAY: u32 = 86_400;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Period {
    /// A step shorter than a day.
    Intraday {
        seconds: u32,
    },
    Day,
    Week,
    Month,
    /// Irregular times.
    Event,
}

impl Period {
    /// Whether times are dates rather than instants.
    pub fn is_dated(self) -> bool {
        matches!(self, Self::Day | Self::Week | Self::Month)
    }

    /// Fewer dates than this say nothing about their rhythm.
    pub const DATES_TO_SHOW_A_STEP: usize = 10;

    /// A week or a month, if sorted dates have just one in each. Any other gaps may be a daily model's.
    pub fn of_dates(dates: impl Iterator<Item = Time> + Clone) -> Self {
        let steps = dates.clone().zip(dates.skip(1)).filter(|(a, b)| a != b);
        let fits = |period: &Self| steps.clone().all(|(a, b)| period.span(a).end == period.span(b).start);
        let longer = [Self::Week, Self::Month].into_iter().find(fits);
        longer.filter(|_| steps.count() + 1 >= Self::DATES_TO_SHOW_A_STEP).unwrap_or(Self::Day)
    }

    pub fn label(self, time: Time) -> PeriodTime {
        PeriodTime { time, is_date: self.is_dated() }
    }

    /// The calendar day, week from Monday or month that holds a time. Other periods start at their time.
    pub fn span(self, time: Time) -> Range<Time> {
        let lasting = |start: i64, length: i64| Time(start)..Time(start + length);
        match self {
            Self::Intraday { seconds } => lasting(time.0, i64::from(seconds) * Time::SECOND),
            Self::Event => lasting(time.0, 1),
            Self::Day => lasting(time.midnight().0, Time::DAY),
            Self::Week => lasting(time.midnight().0 - time.weekday() * Time::DAY, Time::WEEK),
            Self::Month => {
                let first = Time(time.midnight().0 - i64::from(time.date().day0()) * Time::DAY);
                first..(first.date() + Months::new(1)).into()
            }
        }
    }

    /// The plural for a sentence: "the last 252 days".
    pub fn noun(self) -> &'static str {
        match self {
            Self::Day => "days",
            Self::Week => "weeks",
            Self::Month => "months",
            Self::Intraday { seconds: 3600 } => "hours",
            Self::Intraday { .. } | Self::Event => "periods",
        }
    }
}

text_schema!(Period, ["1d", "1w", "1mo", "1h", "15m", "event"]);

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Intraday { seconds } if seconds % 3600 == 0 => write!(f, "{}h", seconds / 3600),
            Self::Intraday { seconds } if seconds % 60 == 0 => write!(f, "{}m", seconds / 60),
            Self::Intraday { seconds } => write!(f, "{seconds}s"),
            Self::Day => f.write_str("1d"),
            Self::Week => f.write_str("1w"),
            Self::Month => f.write_str("1mo"),
            Self::Event => f.write_str("event"),
        }
    }
}

impl FromStr for Period {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let refusal = || {
            Refusal::invalid("invalid_period", "unknown period")
                .field("period")
                .value(text)
                .remedy("use 1d, 1w, 1mo, event, or a step under a day such as 1h, 15m or 30s")
        };
        let text = text.trim();
        let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).ok_or_else(refusal)?);
        // `1M` is a month to some tools and a minute to others.
        if unit == "M" {
            return Err(refusal());
        }
        let unit_seconds = match (count, unit.to_ascii_lowercase().as_str()) {
            ("", "event") => return Ok(Self::Event),
            ("1", "d") => return Ok(Self::Day),
            ("1", "w") => return Ok(Self::Week),
            ("1", "mo") => return Ok(Self::Month),
            (_, "h") => 3600,
            (_, "m" | "min") => 60,
            (_, "s") => 1,
            _ => return Err(refusal()),
        };
        let seconds = count.parse::<u32>().ok().and_then(|count| count.checked_mul(unit_seconds));
        match seconds {
            Some(seconds @ 1..SECONDS_A_DAY) => Ok(Self::Intraday { seconds }),
            _ => Err(refusal()),
        }
    }
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        period.to_string()
    }
}

impl TryFrom<String> for Period {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        text.parse()
    }
}
