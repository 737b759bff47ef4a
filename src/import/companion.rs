//! A second file that gives a model's rows their `simulated` or their `benchmark`.

use super::alignment::{are_ends, by_period, compound, drop_returns_over_holes, span_ending_on};
use super::{AccountPlan, ImportOptions};
use crate::domain::{
    Choice, History, Kind, ModelId, Period, Phase, Refusal, RemedyPart, Row, RowField, Settings, Stamp, Time,
    remedy,
};
use crate::input::{self, Admitted, Batch, ColumnChoice, Layout, ModelUpload, ReadOptions, Split, Upload};
use crate::scoring::account::daily_returns;
use crate::scoring::book::{Book, scorable};
use crate::scoring::calendar::Calendar;

/// One model's series in such a file.
#[derive(Debug, Clone)]
pub(super) struct Companion {
    field: RowField,
    upload: ModelUpload,
    /// The one to take, from a file of several.
    symbol: Option<String>,
}

/// Reads a file, and gives each of `models` its part if it has one.
pub(super) fn read(
    field: RowField,
    bytes: &[u8],
    options: &ImportOptions,
    models: &[ModelId],
) -> Result<(Vec<Option<Companion>>, Layout), Refusal> {
    let (Upload { models: uploads, layout }, symbol) =
        read_upload(field, bytes, options).map_err(within(field))?;
    let is_shared = uploads.len() == 1 && (models.len() == 1 || field == RowField::Benchmark);
    let part = |id: &ModelId| {
        let upload = uploads.iter().find(|upload| is_shared || upload.model.as_ref() == Some(id))?;
        Some(Companion { field, upload: upload.clone(), symbol: symbol.clone() })
    };
    let parts: Vec<_> = models.iter().map(part).collect();
    if parts.iter().any(Option::is_some) {
        return Ok((parts, layout));
    }
    let refusal = match uploads.len() {
        1 => Refusal::invalid("unknown_model", "it names none of the models")
            .remedy("give it a `model` column"),
        count => several(field, format!("it holds {count} series, and none is named as a model is")),
    };
    Err(within(field)(refusal))
}

/// The user's choice for the field names a column of this file, or else one of its symbols.
fn read_upload(
    field: RowField,
    bytes: &[u8],
    options: &ImportOptions,
) -> Result<(Upload, Option<String>), Refusal> {
    let ReadOptions { date_order, decimal, limits, .. } = options.read;
    let has_balance = field == RowField::Simulated && options.settings.contains_key("balance");
    let read = |columns: Vec<ColumnChoice>| {
        input::read(
            bytes,
            &ReadOptions { columns, date_order, decimal, has_balance, limits, ..ReadOptions::default() },
        )
    };
    let Some(name) = options.read.columns.iter().find_map(|choice| choice.column_for(field)) else {
        return Ok((read(Vec::new())?, None));
    };
    match read(vec![format!("realised={name}").parse()?]) {
        Err(refusal) if refusal.code == "unknown_column" => Ok((read(Vec::new())?, Some(name.to_owned()))),
        Ok(upload) if upload.holds_levels() => Ok((read(vec![format!("equity={name}").parse()?])?, None)),
        outcome => Ok((outcome?, None)),
    }
}

fn several(field: RowField, cause: String) -> Refusal {
    let choice = Choice::Column.of(format!("{}=NAME", field.name()));
    Refusal::invalid("ambiguous_column", cause).remedy(remedy!["name its column or symbol with ", choice])
}

/// Says which file a refusal is about. Options that would only change how the main file is read are not offered.
fn within(field: RowField) -> impl Fn(Refusal) -> Refusal {
    move |mut refusal| {
        refusal.cause = format!("in the {} file, {}", field.name(), refusal.cause);
        let is_for_main_file = |part: &RemedyPart| match part {
            RemedyPart::Choice { choice: Choice::Column, value } => {
                !value.as_ref().is_some_and(|value| value.starts_with(field.name()))
            }
            RemedyPart::Choice { choice, .. } => {
                ![Choice::DateOrder, Choice::Decimal, Choice::Balance].contains(choice)
            }
            _ => false,
        };
        if !refusal.remedy.iter().flat_map(|remedy| &remedy.0).any(is_for_main_file) {
            return refusal;
        }
        refusal.remedy(
            "give that file a `time`, and either `realised` with each period's own return in the model's units, \
             `realised (%)` with it in percent, or `equity` with its level",
        )
    }
}

/// A blank row for each date that the accounts may derive a return for, to attach companions to.
pub(super) fn account_dates(accounts: &[AccountPlan], settings: &Settings) -> Vec<Row> {
    let dates = || accounts.iter().flat_map(|plan| plan.dates(settings)).map(|(date, _)| date);
    let trades_weekends = dates().any(Time::is_weekend);
    let days =
        dates().min().zip(dates().max()).into_iter().flat_map(|(first, last)| first.day()..=last.day());
    let days = days.map(|day| Time(day * Time::DAY)).filter(|date| trades_weekends || !date.is_weekend());
    days.map(|time| Row { time, ..Row::default() }).collect()
}

/// Takes out the rows that only give their date a `simulated` or a `benchmark`, which an account keeps apart.
pub(super) fn take_rows(admitted: &mut Admitted) -> Vec<Row> {
    let mut taken = Vec::new();
    for Batch { rows, origins } in [&mut admitted.backtest, &mut admitted.live] {
        let mut is_taken =
            rows.iter().map(|row| row.is_companion() && row.symbol.is_none()).collect::<Vec<_>>().into_iter();
        let mut are_taken = is_taken.clone();
        origins.retain(|_| are_taken.next() == Some(false));
        taken.extend(rows.extract_if(.., |_| is_taken.next() == Some(true)));
    }
    taken
}

impl Companion {
    /// Gives each period of a model its value. `phases` hold its rows in order, and `settings` has its period.
    /// `are_from_curve` says whether their returns are the changes in a curve.
    pub fn attach(
        self,
        phases: [&mut [Row]; 2],
        settings: &Settings,
        are_from_curve: bool,
    ) -> Result<(), Refusal> {
        let (field, is_curve) = (self.field, self.upload.is_curve());
        let launch = phases[1].first().map(|row| row.time);
        let mut periods: Vec<&mut [Row]> =
            phases.into_iter().flat_map(|rows| rows.chunk_by_mut(|a, b| a.time == b.time)).collect();
        if periods.iter().flat_map(|rows| rows.iter()).any(|row| row[field].is_some()) {
            let refusal = Refusal::invalid("ambiguous_column", "it is given both as a column and as a file");
            return Err(refusal.field(field.name()).remedy("leave out one of the two"));
        }
        let times: Vec<Time> = periods.iter().map(|rows| rows[0].time).collect();
        let (own_period, returns) = self.returns(settings).map_err(within(field))?;
        let period = settings.period();
        let ends_on_its_date =
            settings.kind == Kind::Pnl && own_period != period && are_ends(&times, period, are_from_curve);
        let span = |time| if ends_on_its_date { span_ending_on(time, period) } else { period.span(time) };
        // A strategy's own return runs from its last row, while a forecast's covers only its period.
        let fills_gaps =
            field == RowField::Simulated || settings.kind == Kind::Pnl || period == Period::Event;
        // Nothing was traded between the backtest and the launch.
        let mut values = by_period(&returns, &times, span, |time| fills_gaps && Some(time) != launch);
        if is_curve {
            drop_returns_over_holes(&mut values);
        }
        if values.iter().all(Option::is_none) {
            let refusal = Refusal::invalid("no_common_periods", "no return falls in a period of the model");
            return Err(within(field)(refusal.remedy("check the dates of both files")));
        }
        let covered = if field == RowField::Benchmark { settings.horizon as usize } else { 1 };
        for (rows, values) in periods.iter_mut().zip(values.windows(covered)) {
            let value = values.iter().copied().reduce(|a, b| Some(compound(a?, b?))).flatten();
            // A period's benchmarks are averaged, but its simulated returns are added up.
            let takers = if field == RowField::Benchmark { rows.len() } else { 1 };
            rows[..takers]
                .iter_mut()
                .for_each(|row| row[field] = value.map(|it| settings.units().express(it)).into());
        }
        Ok(())
    }

    /// The file's period, and its simple returns in order, each at the time that it has in `model`'s periods.
    fn returns(self, model: &Settings) -> Result<(Period, Vec<(Time, f64)>), Refusal> {
        let Self { field, upload, symbol } = self;
        let Settings { timezone, units, balance, .. } = *model;
        let plain = Settings { kind: Kind::Pnl, timezone, units, balance, ..Settings::default() };
        if let Some(account) = &upload.account {
            check_is_as_fine(Period::Day, model.period())?;
            return Ok((
                Period::Day,
                daily_returns(account, &plain)?.iter().map(|day| (day.date, day.fraction)).collect(),
            ));
        }
        // Forecasts are traded as the model's own are, costs included.
        let settings = match (upload.has_forecasts(), model.kind) {
            (false, _) => plain,
            (true, Kind::Pnl) => Settings { kind: upload.implied_kind()?, ..plain },
            (true, _) => Settings { period: None, ..model.clone() },
        };
        let admitted = input::admit(upload, &settings, Split::Default(Phase::Live))?;
        check_is_as_fine(admitted.period, model.period())?;
        let mut rows = [admitted.backtest.rows, admitted.live.rows].concat();
        if let Some(symbol) = symbol {
            rows.retain(|row| row.symbol.as_str().eq_ignore_ascii_case(&symbol));
            if rows.is_empty() {
                return Err(
                    Refusal::invalid("unknown_column", "no column or symbol has this name").value(symbol)
                );
            }
        }
        let place = |time| match admitted.period.is_dated() {
            true => time,
            false => model.place(Stamp::Instant { utc: time, offset_seconds: 0 }),
        };
        let returns = own_returns(rows, field, &Settings { period: Some(admitted.period), ..settings })?;
        Ok((admitted.period, returns.into_iter().map(|(time, value)| (place(time), value)).collect()))
    }
}

/// The file's column for the field if it has one, or else its P&L.
fn own_returns(rows: Vec<Row>, field: RowField, settings: &Settings) -> Result<Vec<(Time, f64)>, Refusal> {
    if rows.iter().any(|row| row[field].is_some()) {
        let periods = rows.chunk_by(|a, b| a.time == b.time);
        return Ok(periods
            .filter_map(|rows| Some((rows[0].time, field.of_period(rows, settings.units()).get()?)))
            .collect());
    }
    if field == RowField::Benchmark && rows.iter().any(|row| row.symbol != rows[0].symbol) {
        return Err(several(field, "there are several symbols".to_owned()));
    }
    let history = History { live: rows, ..History::default() };
    let mut book = Book::new(settings, Calendar::of(settings, &history).periods_per_year, &[]);
    let periods = scorable(settings.kind, &history.live).map(|rows| book.score(rows, |_, _| {}));
    Ok(periods.map(|period| (period.time, period.point.pnl)).collect())
}

fn check_is_as_fine(own: Period, model: Period) -> Result<(), Refusal> {
    let length = |period: Period| {
        let span = period.span(Time::default());
        span.end.0 - span.start.0
    };
    if length(own) <= length(model) || model == Period::Event {
        return Ok(());
    }
    let cause = format!("the period is {own}, which is longer than the model's {model}");
    Err(Refusal::invalid("different_periods", cause)
        .remedy("give returns that are as frequent as the model's"))
}
