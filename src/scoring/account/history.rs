//! Puts the daily returns of a model's accounts among its rows.

use super::returns::{Course, starting_balance};
use crate::domain::{AccountDay, Choice, History, Phase, Refusal, Row, RowField, Settings, Time, remedy};
use crate::scoring::calendar::Calendar;

/// An account, reduced to what its returns need.
#[derive(Debug, Clone)]
pub struct SummedAccount {
    /// Whether it is the model's live account, or the simulated one of its backtest.
    pub account: Phase,
    /// Its starting balance, if that is not the model's setting.
    pub balance: Option<f64>,
    /// The live account's days before this date serve as the backtest, unless the model has another.
    pub live_from: Option<Time>,
    pub days: Vec<AccountDay>,
}

/// Adds the rows of `accounts`, the backtest's first, to a history that holds only what was posted.
/// Gives the course of the live account, before its first day.
pub fn add_accounts(
    history: &mut History,
    accounts: &[SummedAccount],
    settings: &Settings,
) -> Result<Option<Course>, Refusal> {
    let mut live_course = None;
    for SummedAccount { account, balance, live_from, days } in
        accounts.iter().filter(|it| !it.days.is_empty())
    {
        let balance = starting_balance(balance.or(settings.balance))?;
        let weekends = (history.backtest.len() > 1).then(|| Calendar::of(settings, history).trades_weekends);
        let mut course = Course::start(days, balance, settings, weekends);
        live_course = (*account == Phase::Live).then_some(course);
        let returns = course.through(days.iter().copied())?;
        let mut rows: Vec<Row> = returns.into_iter().map(|day| day.row(settings)).collect();
        if *account == Phase::Live {
            history.live = rows.split_off(rows.partition_point(|row| Some(row.time) < *live_from));
        }
        if history.backtest.is_empty() && history.summary.is_none() {
            history.backtest = rows;
        }
    }
    match history.backtest.last().zip(history.live.first()) {
        Some((last, first)) if last.time >= first.time => {
            let (last, first) = (last.time.date(), first.time.date());
            let cause =
                format!("the backtest would end on {last}, but the live record would begin on {first}");
            let remedy = remedy![
                "leave out what overlaps, give a later ",
                Choice::LiveFrom,
                ", or replace the backtest with one that ends sooner"
            ];
            Err(Refusal::conflict("backtest_overlap", cause).field("time").remedy(remedy))
        }
        _ => Ok(live_course),
    }
}

/// Gives the rows of an account's dates the `simulated` and `benchmark` of `companions`, which are in order.
pub fn add_companions<'a>(rows: impl IntoIterator<Item = &'a mut Row>, companions: &[Row]) {
    for row in rows {
        let Ok(place) = companions.binary_search_by_key(&row.time, |companion| companion.time) else {
            continue;
        };
        RowField::COMPANIONS
            .into_iter()
            .for_each(|field| row[field] = row[field].get().or(companions[place][field].get()).into());
    }
}
