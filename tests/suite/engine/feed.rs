//! Faults of the feed are told from what is normal for the model.

use edgewatch::domain::{History, Period, Settings, Status, Units};

use super::simulated::{Model, health, row, times};
use super::triggers::share_flagged;

fn frozen_share(model: Model, forecast: impl Fn(usize) -> Option<f64>) -> f64 {
    share_flagged("frozen_forecast", model, &model.settings(), |index, row| {
        row.forecast = forecast(index).or(row.forecast.get()).into();
    })
}

#[test]
fn nine_months_of_one_real_forecast_is_frozen_but_of_one_sign_is_not() {
    let nine_months = |value: f64| move |index: usize| (100..289).contains(&index).then_some(value);
    let sized = Model { conviction: true, ..Model::default() };
    assert_eq!(frozen_share(sized, nine_months(0.0123)), 1.0);
    assert_eq!(
        frozen_share(Model { backtest: super::simulated::Backtest::None, ..sized }, |_| Some(0.0123)),
        1.0
    );
    assert_eq!(frozen_share(Model::default(), nine_months(1.0)), 0.0);
    assert_eq!(frozen_share(sized, nine_months(0.0)), 0.0);
}

#[test]
fn a_forecast_that_was_always_renewed_monthly_or_is_a_scaled_sign_is_not_frozen() {
    let judged = |forecast: fn(usize) -> f64| {
        let mut history = Model::default().history(1);
        let rows = history.backtest.iter_mut().chain(&mut history.live);
        rows.enumerate().for_each(|(index, row)| row.forecast = forecast(index).into());
        health(&Settings::default(), &history)
            .transitions
            .iter()
            .any(|it| it.rules.contains(&"frozen_forecast".to_owned()))
    };
    assert!(!judged(|index| (index / 21) as f64 / 100.0 + 0.001));
    assert!(judged(|index| (index.min(1500) / 21) as f64 / 100.0 + 0.001));
    assert!(!judged(|index| if index < 1300 && index % 2 == 0 { -0.1 } else { 0.1 }));
}

#[test]
fn an_outlier_is_reviewed_at_once_and_clears_while_several_retire() {
    let with_prints = |places: &[usize]| {
        let mut history = Model { live_years: 1.0, ..Model::default() }.history(3);
        for place in places {
            history.live[*place] = row(history.live[*place].time, 1.0, -0.15);
        }
        let health = health(&Settings::default(), &history);
        let when = |time| history.live.partition_point(|row| row.time < time);
        health.transitions.iter().map(|it| (when(it.time.time), it.status)).collect::<Vec<_>>()
    };
    assert_eq!(with_prints(&[100]), [(20, Status::Healthy), (100, Status::Review), (110, Status::Healthy)]);
    assert_eq!(with_prints(&[100, 130, 160]).last().unwrap().1, Status::Retire);
}

#[test]
fn percentages_that_arrive_as_fractions_are_reviewed_unless_units_are_given() {
    let returns = [0.4, -0.3, 0.5, -0.2].into_iter().cycle();
    let live: Vec<_> =
        times(Period::Day).zip(returns).map(|(time, realised)| row(time, 1.0, realised)).take(30).collect();
    let history = History { live, ..History::default() };
    for policy in ["default", "textbook"] {
        let settings = Settings { policy: policy.to_owned(), ..Settings::default() };
        assert_eq!(health(&settings, &history).reasons[0].rule, "wrong_units");
        assert_eq!(health(&Settings { units: Some(Units::Fraction), ..settings }, &history).reasons, []);
    }
}
