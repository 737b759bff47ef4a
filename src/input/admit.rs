//! From rows as written to rows that a model can hold, given its settings.

use super::columns::Curve;
use super::order::put_in_order;
use super::packed::Provenance;
use super::period::{check_daily, check_zone_is_needless, contradiction, measure, period_span, second_date};
use super::upload::ModelUpload;
use super::values::{RowCheck, guard_costs, guard_units, refuse_money};
use super::version_labels::LabelledRun;
use super::walk::Origin;
use super::{clock_change, companions, curve, outcomes};
use crate::domain::{Choice, Period, Phase, Refusal, Row, RowField, Settings, Stamp, Time, remedy};

/// How rows are divided between the backtest and live.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Split {
    /// By each row's `phase`, and this where it has none.
    Default(Phase),
    /// All to this phase. A row that names the other is refused.
    Only(Phase),
    /// By time, whatever the rows say.
    LiveFrom(Stamp),
}

#[derive(Debug, Clone)]
pub struct Admitted {
    /// The model's own, or else as measured from these rows.
    pub period: Period,
    pub backtest: Batch,
    pub live: Batch,
    /// Rows that added nothing to an earlier one.
    pub repeats: usize,
    /// Whether any row had a time of day, which a dated period drops.
    pub dropped_clocks: bool,
    /// The time of a curve's first level, which gives no return.
    pub curve_start: Option<Time>,
    /// What the `version` column says, over both phases.
    pub version_runs: Vec<LabelledRun>,
}

#[derive(Debug, Clone, Default)]
pub struct Batch {
    /// Sorted by [`Row::key`], with no key twice.
    pub rows: Vec<Row>,
    /// Where each of them first stood.
    pub origins: Vec<Origin>,
}

pub fn admit(upload: ModelUpload, settings: &Settings, split: Split) -> Result<Admitted, Refusal> {
    if upload.account.is_some() {
        let refusal = Refusal::invalid("not_rows", "these are trades or cash flows, not rows");
        return Err(refusal.remedy("send them to /v1/models/{id}/trades, or import the file"));
    }
    let (origin, source) = (upload.origin(), upload.source);
    let is_curve = source.curve != Curve::No;
    if source.are_logs && settings.units.is_none() {
        let refusal =
            Refusal::invalid("units_needed", "the column's name says that the returns are logarithms");
        return Err(origin.blame(refusal).field("units").remedy(remedy!["give ", Choice::Units.of("log")]));
    }
    let given: Vec<_> = RowField::ALL.into_iter().filter(|&field| upload.rows.has(field)).collect();
    let (mut rows, mut marks) = upload.rows.unpack();
    if source.curve == Curve::Perhaps {
        curve::check_guess(&rows, source.name(), origin, settings)?;
    }
    if !is_curve {
        refuse_money(&rows, &marks, &source)?;
    }
    if let Some(zone) = settings.timezone {
        clock_change::tell_apart(&mut rows, &mut marks, zone);
    }
    let period = settings.period.unwrap_or_else(|| measure(&rows, &marks, settings.timezone));
    if matches!(period, Period::Intraday { .. }) && marks.iter().all(|mark| mark.is_date()) {
        let refusal =
            contradiction(format!("the model's period is {period}, but the rows have no time of day"));
        return Err(origin.blame(refusal));
    }
    let dropped_clocks = period.is_dated() && !marks.iter().all(|mark| mark.is_date());
    if source.lacks_zone && dropped_clocks && settings.timezone.is_none() {
        check_zone_is_needless(&rows, &marks)?;
    }
    let holds_levels = is_curve && source.curve != Curve::Cumulative;
    let version_runs = upload.version_labels.runs(&rows, &marks, period, settings);
    let repeats = put_in_order(&mut rows, &mut marks, settings, period, holds_levels, dropped_clocks)?;
    if period == Period::Day && !upload.is_stored {
        check_daily(&rows).map_err(|refusal| origin.blame(refusal))?;
    }
    check_spacing(&rows, &marks, period)?;
    let curve_start = rows.iter().find(|row| is_curve && row.realised.is_some()).map(|row| row.time);
    if is_curve {
        let flows = curve::flow_totals(upload.flows, period, settings);
        curve::take_returns(&mut rows, &source, &flows, |index| marks[index].origin, settings)?;
        let is_start = |row: &Row| row.realised.is_none() && !row.is_call();
        (rows, marks) = rows.into_iter().zip(marks).filter(|(row, _)| !is_start(row)).unzip();
    }
    if !upload.is_stored && RowField::COMPANIONS.iter().any(|field| given.contains(field)) {
        companions::settle(&mut rows, &marks, &source, period, settings)?;
    }
    if given.contains(&RowField::Cost) && !upload.is_stored && !source.are_costs_meant {
        guard_costs(&rows)?;
    }
    let row_check = RowCheck::new(settings);
    for (row, mark) in rows.iter().zip(&marks) {
        row_check.check(row).map_err(|refusal| mark.origin.blame(refusal))?;
    }
    if !is_curve {
        if !upload.is_stored {
            outcomes::refuse_labels(rows.iter().filter_map(|row| row.realised.get()), settings.units())
                .and_then(|()| outcomes::check_independent(&rows, &source, settings))
                .map_err(|refusal| origin.blame(refusal))?;
        }
        guard_units(&given, &rows, &marks, &source, settings, period)?;
    }
    let first_live = match split {
        Split::LiveFrom(stamp) => {
            let start = stamp.place(period, settings.timezone);
            rows.partition_point(|row| row.time < start)
        }
        Split::Default(phase) => first_live(&rows, &marks, phase)?,
        Split::Only(phase) => {
            check_phase(&marks, phase)?;
            if phase == Phase::Live { 0 } else { rows.len() }
        }
    };
    let origins = |marks: &[Provenance]| marks.iter().map(|mark| mark.origin).collect();
    // Only the smaller of the two parts is copied.
    let (backtest, live) = if 2 * first_live < rows.len() {
        (rows.drain(..first_live).collect(), rows)
    } else {
        let live = rows.split_off(first_live);
        (rows, live)
    };
    Ok(Admitted {
        period,
        backtest: Batch { rows: backtest, origins: origins(&marks[..first_live]) },
        live: Batch { rows: live, origins: origins(&marks[first_live..]) },
        repeats,
        dropped_clocks,
        curve_start,
        version_runs,
    })
}

fn check_spacing(rows: &[Row], marks: &[Provenance], period: Period) -> Result<(), Refusal> {
    if matches!(period, Period::Day | Period::Event) {
        return Ok(());
    }
    for (pair, mark) in rows.windows(2).zip(marks.iter().skip(1)) {
        let (before, time) = (pair[0].time, pair[1].time);
        if before != time && period_span(period, before).contains(&time) {
            return Err(mark.origin.blame(second_date(period, before, time)));
        }
    }
    Ok(())
}

fn first_live(rows: &[Row], marks: &[Provenance], default: Phase) -> Result<usize, Refusal> {
    let phase = |mark: &Provenance| mark.phase.unwrap_or(default);
    let first = marks.iter().position(|mark| phase(mark) == Phase::Live).unwrap_or(marks.len());
    let last_backtest = marks.iter().rposition(|mark| phase(mark) == Phase::Backtest);
    match (last_backtest, rows.get(first)) {
        (Some(last), Some(live)) if rows[last].time >= live.time => {
            let cause =
                format!("a backtest must end before live begins, which is at {}", marks[first].origin);
            let refusal =
                Refusal::invalid("backtest_overlaps_live", cause).field("phase").value(Phase::Backtest);
            Err(marks[last]
                .origin
                .blame(refusal)
                .remedy("mark every row from then on as live, or leave it out"))
        }
        _ => Ok(first),
    }
}

fn check_phase(marks: &[Provenance], phase: Phase) -> Result<(), Refusal> {
    match marks.iter().find_map(|mark| Some((mark.origin, mark.phase.filter(|other| *other != phase)?))) {
        Some((origin, other)) => Err(origin
            .blame(Refusal::invalid("wrong_phase", format!("only {phase} rows are taken here")))
            .field("phase")
            .value(other)
            .remedy("send a file with both phases to /v1/observations, or use `edgewatch import`")),
        None => Ok(()),
    }
}
