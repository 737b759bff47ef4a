//! Saves the fold, so that a new period or a late row does not reread the history.
//!
//! Every model has a latest checkpoint. A large one has earlier ones too, at the last two multiples of 1, 4,
//! 16, ... live periods, so that a late row is evaluated from at most a few times as far back as it lies.
//!
//! A rolling window may hold a million periods, so a checkpoint keeps only those that will leave the window
//! while the checkpoint is in use. When they run out, an earlier checkpoint has more.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::Subject;
use super::completeness::CompletenessState;
use super::evaluation::Evaluation;
use super::fold::Fold;
use super::policy::Policy;
use crate::domain::{Decision, Row, Settings, Time};
use crate::metrics::monitor::Monitor;
use crate::scoring::book::scorable;

/// For how many more periods the latest checkpoint keeps enough of a long window.
const LATEST_REACH: usize = 256;
/// Each spacing of earlier checkpoints is this many times the one before.
const SPACING_FACTOR: u64 = 4;
/// Reading fewer rows than this again costs less than keeping a checkpoint to spare them.
const FEWEST_ROWS_APART: u64 = 1000;

/// The fold as it stood before the period at `resume_from`.
#[derive(Debug, Clone, PartialEq)]
pub struct Checkpoint {
    pub resume_from: Time,
    pub state: Vec<u8>,
}

/// The checkpoints that one evaluation made.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Checkpoints {
    /// Before the last scored period, to which more symbols may yet be added. There is none while the first
    /// live times may still change how a year is measured.
    pub latest: Option<Checkpoint>,
    /// Oldest first. Each is worth keeping until the model has more live periods than the number beside it.
    pub earlier: Vec<(Checkpoint, u64)>,
}

/// How a run of the fold saves checkpoints.
#[derive(Clone, Copy)]
struct Saving {
    fingerprint: [u8; 8],
    /// Those up to this time are saved already.
    resumed_from: Option<Time>,
    renewal: Renewal,
}

/// When an evaluation that resumes makes a new latest checkpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Renewal {
    Always,
    /// The stored one will do, but it must not be left older than an earlier one.
    OnlyWithEarlier,
}

/// Evaluates a whole history.
pub fn replay(subject: &Subject) -> Evaluation {
    start(subject, None).0
}

/// Also gives the checkpoints to save.
pub fn replay_and_save(subject: &Subject) -> (Evaluation, Checkpoints) {
    let fingerprint = fingerprint(subject.settings, subject.policy, subject.decisions);
    start(subject, Some(Saving { fingerprint, resumed_from: None, renewal: Renewal::Always }))
}

fn start(subject: &Subject, saving: Option<Saving>) -> (Evaluation, Checkpoints) {
    let (fold, _) = Fold::start(subject);
    let completeness = CompletenessState::new(subject, &fold);
    run(fold, completeness, subject.settings, saving, &subject.history.live)
}

/// Carries on with `rows`: all live ones from `resume_from` on. The caller must not use this checkpoint
/// after a new backtest or a write before that time. Gives `None`, which calls for an earlier checkpoint or
/// a replay, if its window is too short for the rows, or the code, settings, policy or decisions have changed.
pub fn resume(
    checkpoint: &Checkpoint,
    settings: &Settings,
    policy: &Policy,
    decisions: &[Decision],
    rows: &[Row],
    renewal: Renewal,
) -> Option<(Evaluation, Checkpoints)> {
    let fingerprint = fingerprint(settings, policy, decisions);
    let (state, completeness) = postcard::from_bytes(checkpoint.state.strip_prefix(&fingerprint)?).ok()?;
    let (fold, periods) = (Fold::from_state(state, policy, decisions), scorable(settings.kind, rows).count());
    // A new forecast can reopen the last period, and the one before it has then to be found again.
    if periods == 0 || !fold.state.monitor.window.can_take(periods) {
        return None;
    }
    let saving = Saving { fingerprint, resumed_from: Some(checkpoint.resume_from), renewal };
    Some(run(fold, completeness, settings, Some(saving), rows))
}

fn run(
    mut fold: Fold,
    mut completeness: CompletenessState,
    settings: &Settings,
    saving: Option<Saving>,
    rows: &[Row],
) -> (Evaluation, Checkpoints) {
    let mut scorable_times = scorable(settings.kind, rows).map(|rows| rows[0].time).peekable();
    let live_at_end = fold.state.monitor.live.periods() as u64 + scorable_times.clone().count() as u64;
    let mut made = Checkpoints::default();
    for rows in rows.chunk_by(|a, b| a.time == b.time) {
        // The periods after the last one that can be scored are not due yet.
        if scorable_times.peek().is_none() {
            break;
        }
        let time = rows[0].time;
        let is_scorable = scorable_times.next_if_eq(&time).is_some();
        if let Some(saving) = saving.filter(|_| is_scorable && fold.state.monitor.calendar.is_settled) {
            let live = fold.state.monitor.live.periods() as u64;
            if let Some(reach) = earlier_reach(&fold.state.monitor, rows.len(), live_at_end)
                && Some(time) > saving.resumed_from
            {
                made.earlier
                    .push((saving.save(&mut fold, &completeness, time, reach as usize), live + reach));
            }
            if scorable_times.peek().is_none()
                && (saving.renewal == Renewal::Always || !made.earlier.is_empty())
            {
                made.latest = Some(saving.save(&mut fold, &completeness, time, LATEST_REACH));
            }
        }
        completeness.step(&mut fold, rows, is_scorable);
    }
    fold.finish();
    let unscored = &rows[rows.partition_point(|row| Some(row.time) <= fold.state.monitor.last_period)..];
    (Evaluation::of(&fold, rows.last().map(|row| row.time), completeness.completeness(&fold, unscored)), made)
}

/// For how many periods an earlier checkpoint at this point is kept, if one is still wanted when the model
/// has `live_at_end` live periods.
fn earlier_reach(monitor: &Monitor, rows_a_period: usize, live_at_end: u64) -> Option<u64> {
    let (live, backtest) = (monitor.live.periods() as u64, monitor.baseline.tally.periods() as u64);
    let mut spacing = 1;
    // At a wider spacing than the limit here, resuming would cost nearly as much as a replay.
    while live.is_multiple_of(spacing * SPACING_FACTOR)
        && spacing * SPACING_FACTOR <= (backtest + live_at_end) / SPACING_FACTOR
    {
        spacing *= SPACING_FACTOR;
    }
    let is_wanted = spacing * rows_a_period as u64 >= FEWEST_ROWS_APART && live + 2 * spacing >= live_at_end;
    let is_calendar_fixed = backtest > 1 || live > monitor.calendar.most_periods_measured();
    (is_wanted && is_calendar_fixed).then_some(2 * spacing)
}

impl Saving {
    /// A checkpoint that can take in `reach` more periods, or as many as the fold itself can.
    fn save(
        &self,
        fold: &mut Fold,
        completeness: &CompletenessState,
        resume_from: Time,
        reach: usize,
    ) -> Checkpoint {
        let shortened = fold.state.monitor.window.shortened(reach);
        let whole = std::mem::replace(&mut fold.state.monitor.window, shortened);
        let state = postcard::to_extend(&(&fold.state, completeness), self.fingerprint.to_vec());
        fold.state.monitor.window = whole;
        Checkpoint { resume_from, state: state.expect("a state is plain data") }
    }
}

fn fingerprint(settings: &Settings, policy: &Policy, decisions: &[Decision]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    let settings = Settings { tags: Vec::new(), description: None, weight: None, ..settings.clone() };
    let settings = postcard::to_stdvec(&settings).expect("settings are plain data");
    (super::ENGINE_VERSION, settings, &policy.version, decisions.len()).hash(&mut hasher);
    hasher.finish().to_le_bytes()
}
