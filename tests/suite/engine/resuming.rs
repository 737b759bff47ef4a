//! A fold that is saved and resumed ends where a replay does, to the bit.

use edgewatch::domain::{Decision, DecisionAction, History, Kind, Period, Row, Settings, Symbol, Time};
use edgewatch::rules::{self, Policy};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::simulated::{Backtest, HOURLY, Model, Tails, with_subject};

/// Up to three symbols a period, of which some are missing or have only one half.
fn ragged(rows: Vec<Row>, kind: Kind, symbols: usize) -> Vec<Row> {
    let mut ragged = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        for (place, name) in ["a", "b", "c"].into_iter().enumerate().take(symbols) {
            let other = &rows[(index + 7 * place) % rows.len()];
            let mut row =
                Row { time: row.time, symbol: Symbol::new(name), benchmark: row.realised, ..other.clone() };
            if kind == Kind::Probability {
                row.forecast = row.forecast.get().map(|lean| 0.5 + 0.4 * lean.tanh()).into();
            }
            match (index * 5 + place * 11) % 37 {
                0 => continue,
                1 => row.realised = None.into(),
                2 if kind != Kind::Pnl => row.forecast = None.into(),
                _ => {}
            }
            ragged.push(row);
        }
    }
    ragged
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn resumed_equals_replayed(
        seed in any::<u64>(),
        kind in prop::sample::select(Kind::ALL),
        period in prop::sample::select(&[Period::Day, Period::Week, HOURLY][..]),
        (has_backtest, horizon, symbols, window) in (any::<bool>(), 1..4_u32, 1..4_usize, 2..90_u32),
        policy in prop::sample::select(&Policy::SHIPPED[..]),
        batches in prop::collection::vec(1..150_usize, 5..14),
        reinstate_after in 0..14_usize,
    ) {
        let mut model = Model { kind, period, horizon, conviction: true, tails: Tails::Fat, live_sharpe: -1.0, ..Model::default() };
        model.backtest = if has_backtest { Backtest::Rows { years: 200.0 / model.year() } } else { Backtest::None };
        model.live_years = 600.0 / model.year();
        let settings = Settings { window: Some(window), cost_bps: 1.0, capital: Some(1e5), daily_volume: Some(1e9), ..model.settings() };
        let (whole, policy) = (model.history(seed), Policy::shipped(policy).unwrap());
        let mut coming = ragged(whole.live, kind, symbols).into_iter();
        let mut history = History { backtest: ragged(whole.backtest, kind, symbols), ..History::default() };

        let (mut saved, mut decisions) = (None::<rules::Checkpoint>, Vec::new());
        for (number, size) in batches.into_iter().enumerate() {
            history.live.extend(coming.by_ref().take(size));
            let (replayed, checkpoint) = with_subject(&settings, &history, &policy, &decisions, rules::replay_and_save);
            let resumed = saved.as_ref().and_then(|saved| {
                let tail = &history.live[history.live.partition_point(|row| row.time < saved.resume_from)..];
                rules::resume(saved, &settings, &policy, &decisions, tail, rules::Renewal::Always)
            });
            // Only a decision, or a last period that new rows have reopened, calls for a replay.
            let may_resume = saved.as_ref().is_some_and(|saved| {
                number != reinstate_after + 1 && replayed.last_period >= Some(saved.resume_from)
            });
            prop_assert_eq!(resumed.is_some(), may_resume);
            if let Some(resumed) = resumed {
                prop_assert_eq!(&resumed.0, &replayed);
                prop_assert!(resumed.1.latest == checkpoint.latest);
            }
            if number == reinstate_after {
                decisions.push(Decision { action: DecisionAction::Reinstate, note: String::new(), anchor: replayed.last_period });
            }
            saved = checkpoint.latest;
        }
    }
}

#[test]
fn a_state_is_resumed_only_under_what_made_it_and_does_not_grow_with_history() {
    let policy = Policy::shipped("default").unwrap();
    let save = |live_years| {
        let model = Model { live_years, ..Model::default() };
        let history = model.history(1);
        (
            with_subject(&model.settings(), &history, &policy, &[], rules::replay_and_save).1.latest.unwrap(),
            history,
        )
    };
    let ((saved, history), (longer, _)) = (save(2.0), save(40.0));
    assert!(
        longer.state.len() < saved.state.len() + 300 && longer.state.len() < 10_000,
        "{}",
        longer.state.len()
    );

    let (settings, tail) = (Model::default().settings(), &history.live[history.live.len() - 1..]);
    let resumes = |settings: &Settings, policy: &Policy| {
        rules::resume(&saved, settings, policy, &[], tail, rules::Renewal::Always).is_some()
    };
    assert!(resumes(&Settings { description: Some("reworded".into()), ..settings.clone() }, &policy));
    assert!(!resumes(&Settings { cost_bps: 1.0, ..settings.clone() }, &policy));
    assert!(!resumes(&settings, &Policy::shipped("textbook").unwrap()));
}

/// A model's checkpoints, kept and chosen as the scheduler does.
#[derive(Default)]
struct Kept {
    checkpoints: rules::Checkpoints,
    rows_read: usize,
}

impl Kept {
    fn evaluate(&mut self, settings: &Settings, history: &History, changed_from: Time) -> rules::Evaluation {
        let policy = Policy::shipped("default").unwrap();
        let rules::Checkpoints { latest, earlier } = &self.checkpoints;
        let newest_first = latest.iter().chain(earlier.iter().rev().map(|(saved, _)| saved));
        let resumed = newest_first.filter(|saved| saved.resume_from <= changed_from).find_map(|saved| {
            let tail = &history.live[history.live.partition_point(|row| row.time < saved.resume_from)..];
            self.rows_read += tail.len();
            Some((
                Some(saved.resume_from),
                rules::resume(saved, settings, &policy, &[], tail, rules::Renewal::Always)?,
            ))
        });
        let (start, (evaluation, made)) = resumed.unwrap_or_else(|| {
            self.rows_read += history.backtest.len() + history.live.len();
            (None, with_subject(settings, history, &policy, &[], rules::replay_and_save))
        });
        let earlier = &mut self.checkpoints.earlier;
        earlier.retain(|(saved, until)| {
            Some(saved.resume_from) <= start && *until >= evaluation.headline.periods
        });
        earlier.extend(made.earlier);
        self.checkpoints.latest = made.latest;
        evaluation
    }
}

/// Hourly rows of one symbol, and settings with this window.
fn long_record(periods: f64, has_backtest: bool, window: u32) -> (Settings, History) {
    let mut model = Model { period: HOURLY, conviction: true, tails: Tails::Fat, ..Model::default() };
    model.backtest =
        if has_backtest { Backtest::Rows { years: 300.0 / model.year() } } else { Backtest::None };
    model.live_years = periods / model.year();
    (Settings { window: Some(window), ..model.settings() }, model.history(7))
}

#[test]
fn late_rows_and_long_windows_end_where_a_replay_does() {
    let policy = Policy::shipped("default").unwrap();
    // Each window fills, and turns over, on the way.
    for (has_backtest, window) in [(true, 700), (true, 4500), (false, 3000)] {
        let (settings, whole) = long_record(10_000.0, has_backtest, window);
        let mut history = History { backtest: whole.backtest, ..History::default() };
        let (mut coming, mut kept) = (whole.live.into_iter().peekable(), Kept::default());
        for step in 0_usize.. {
            let Some(mut changed_from) = coming.peek().map(|row| row.time) else { break };
            history.live.extend(coming.by_ref().take(1 + step * 37 % 200));
            if step % 3 == 0 {
                let late = history.live.len().saturating_sub(1 + step * step * 11 % 3000);
                history.live[late].realised = Some(0.02).into();
                changed_from = changed_from.min(history.live[late].time);
            }
            let resumed = kept.evaluate(&settings, &history, changed_from);
            if step % 4 == 0 {
                let replayed = with_subject(&settings, &history, &policy, &[], rules::replay);
                assert_eq!(resumed, replayed, "a window of {window}, at {} rows", history.live.len());
            }
        }
        assert!(!kept.checkpoints.earlier.is_empty());
    }
}

#[test]
fn a_long_window_makes_no_large_state_and_a_late_row_rereads_little() {
    let (settings, history) = long_record(70_000.0, true, 50_000);
    let mut kept = Kept::default();
    kept.evaluate(&settings, &history, Time::MIN);
    let bytes = kept.checkpoints.latest.as_ref().unwrap().state.len();
    assert!(bytes < 20_000, "{bytes}");
    for late_by in [1, 30, 1500, 6000] {
        kept.rows_read = 0;
        kept.evaluate(&settings, &history, history.live[history.live.len() - late_by].time);
        assert!(kept.rows_read <= 5 * late_by + 1024, "{} rows for one {late_by} late", kept.rows_read);
    }
}
