//! The end of a live account: all that is needed to add entries on its last few dates, between them or after
//! them. That costs the same however many entries those dates have.

use chrono_tz::Tz;
use foldhash::HashSet;

use super::derivation::{Derivation, summed_accounts};
use super::guards::LiveAccount;
use crate::api::Receipt;
use crate::domain::{AccountDay, AccountEntry, EntryIdentity, Phase, Settings, Time};
use crate::import::{AccountPlan, Matcher};
use crate::scoring::account::{Course, DailyReturn, RunningDay, add_accounts, running_days};
use crate::store::ModelKey;
use crate::store::accounts::entries::StoredEntry;
use crate::store::models::Model;
use crate::store::observations::StoredRow;
use crate::store::progress::Progress;

/// Trades that a bot posts side by side, as when it catches up, come a few dates out of order.
const OPEN_DAYS: usize = 8;
/// Enough for a bot that sends its latest trades again with each new one.
const LATEST_ENTRIES: usize = 64;

/// It holds only while the model is at `progress.version`.
#[derive(Debug)]
pub struct Tail {
    pub model: ModelKey,
    pub progress: Progress,
    timezone: Option<Tz>,
    /// Up to the first open day.
    course: Course,
    /// In order, and never empty.
    open_days: Vec<RunningDay>,
    /// Oldest first. The database refuses the id of an entry that is no longer here.
    pub latest_entries: Vec<AccountEntry>,
    /// It does not refuse a mark's time, so these are the last instants of the marks that are no longer here: of
    /// those with a time of day, and of those without.
    forgotten_marks_end: [Option<Time>; 2],
}

/// What to write for the entries that were added to a tail. The days and the rows are in order, each date once.
#[derive(Debug)]
pub struct Additions {
    pub entries: Vec<StoredEntry>,
    pub days: Vec<AccountDay>,
    pub rows: Vec<StoredRow>,
    /// The tail before them.
    before: (Progress, Vec<RunningDay>),
}

impl Additions {
    /// Whether they are all later than what is stored.
    pub fn follow_every_date(&self) -> bool {
        let (_, stored) = &self.before;
        self.days.first().map(|day| day.date) > stored.last().map(|day| day.date)
    }
}

/// The dates of an account that its tail takes more entries for.
pub fn open_dates(days: &[AccountDay]) -> impl Iterator<Item = Time> {
    days[days.len().saturating_sub(OPEN_DAYS)..].iter().map(|day| day.date)
}

impl Tail {
    /// None until the account has a live return. `derivation` has only posted rows, and `near_end` holds the
    /// entries of the [`open_dates`], and those beside them.
    pub fn new(model: &Model, derivation: Derivation, near_end: Vec<StoredEntry>) -> Option<Self> {
        let (Derivation { days, mut history }, timezone) = (derivation, model.settings.timezone);
        let latest_entries: Vec<_> = near_end.into_iter().map(|stored| stored.entry).collect();
        let live_days = days[Phase::Live as usize].clone();
        let first_open = model.progress.live_end.and(open_dates(&live_days).next())?;
        let open_entries = latest_entries.iter().filter(|entry| entry.date(timezone) >= first_open);
        let open_days = Some(running_days(open_entries, timezone)).filter(|days| !days.is_empty())?;
        history.summary = model.summary;
        let mut course =
            add_accounts(&mut history, &summed_accounts(&model.accounts?, days), &model.settings).ok()??;
        course.through(live_days.into_iter().take_while(|day| day.date < first_open)).ok()?;
        let mut tail = Self {
            model: model.key,
            progress: model.progress,
            timezone,
            course,
            open_days,
            latest_entries,
            forgotten_marks_end: [None; 2],
        };
        tail.forget_old_entries();
        tail.latest_entries.shrink_to_fit();
        Some(tail)
    }

    /// Starts a run of additions, which must then be [kept](Self::keep) or [taken back](Self::take_back).
    pub fn begin(&self) -> Additions {
        let before = (self.progress, self.open_days.clone());
        Additions { entries: Vec::new(), days: Vec::new(), rows: Vec::new(), before }
    }

    /// Gives nothing, and changes nothing, if the entries are refused or need more than the tail holds. An id may
    /// still turn out to be taken.
    pub fn add(
        &mut self,
        plan: &AccountPlan,
        settings: &Settings,
        now: Time,
        additions: &mut Additions,
    ) -> Option<Receipt> {
        let (mut added, unchanged) = self.new_entries(plan)?;
        let receipt = Receipt::new(added.len(), unchanged);
        let (timezone, last_day) = (self.timezone, self.open_days.last()?.summed());
        let Some(first_date) = added.iter().map(|entry| entry.date(timezone)).min() else {
            return Some(receipt);
        };
        LiveAccount { days: &[last_day], timezone }.check_not_ahead(&added, now).ok()?;
        let days = self.open_days_with(&added)?;
        let (kept, changed) = days.split_at(days.partition_point(|day| day.date < first_date));
        let (unchanged, _) = follow(self.course, kept)?;
        let (course, returns) = follow(unchanged, changed)?;
        let (_, stored) = follow(unchanged, &self.open_days[kept.len()..])?;
        // A mark can give a weekend day a return, or take one back. Rows here only follow the last, or change.
        let has_row = |day: &&DailyReturn| Some(day.date) <= self.progress.live_end;
        let [before, after] = [&stored, &returns].map(|it| it.iter().filter(has_row).map(|day| day.date));
        if Some(first_date) < self.progress.live_start || !before.eq(after) || !course.keeps_its_week() {
            return None;
        }

        additions.days.retain(|day| day.date < first_date);
        additions.days.extend(changed.iter().map(RunningDay::summed));
        additions.rows.retain(|stored| stored.row.time < first_date);
        returns.into_iter().for_each(|day| self.add_row(day, first_date, settings, &mut additions.rows));
        self.open_days = days;
        for entry in &added {
            self.progress.entries += 1;
            additions.entries.push(StoredEntry { serial: self.progress.entries, entry: entry.clone() });
        }
        self.latest_entries.append(&mut added);
        Some(receipt)
    }

    /// For additions that were written.
    pub fn keep(&mut self) {
        self.progress.version += 1;
        let closed = self.open_days.drain(..self.open_days.len().saturating_sub(OPEN_DAYS));
        self.course
            .through(closed.map(|day| day.summed()))
            .expect("the course has been followed through these");
        self.forget_old_entries();
    }

    pub fn take_back(&mut self, additions: Additions) {
        (self.progress, self.open_days) = additions.before;
        self.latest_entries.truncate(self.latest_entries.len() - additions.entries.len());
    }

    /// Those that are not stored, and how many are. Gives nothing if one differs from its stored version, or may.
    fn new_entries(&self, plan: &AccountPlan) -> Option<(Vec<AccountEntry>, usize)> {
        let timezone = self.timezone;
        let mut unseen: HashSet<_> =
            plan.entries.iter().filter_map(|entry| entry.identity(timezone)).collect();
        let latest = self.latest_entries.iter();
        let stored: Vec<_> =
            latest.filter(|entry| entry.identity(timezone).is_some_and(|it| unseen.remove(&it))).collect();
        let may_be_forgotten = |identity| match identity {
            EntryIdentity::Mark { instant, is_date } => {
                Some(instant) <= self.forgotten_marks_end[usize::from(is_date)]
            }
            EntryIdentity::Id(..) => false,
        };
        if unseen.into_iter().any(may_be_forgotten) {
            return None;
        }
        let matcher = Matcher { stored: &stored, source: plan.source, timezone, correct: false };
        let changes = matcher.sort_out(plan.entries.clone()).ok().filter(|it| it.replaced.is_empty())?;
        Some((changes.added, changes.unchanged + plan.repeats))
    }

    /// The open days and any further ones, with these entries summed in.
    fn open_days_with(&self, entries: &[AccountEntry]) -> Option<Vec<RunningDay>> {
        let mut days = Vec::with_capacity(self.open_days.len() + 1);
        days.extend_from_slice(&self.open_days);
        for entry in entries {
            let date = Some(entry.date(self.timezone)).filter(|date| *date >= days[0].date)?;
            let place = days.binary_search_by_key(&date, |day| day.date).unwrap_or_else(|place| {
                days.insert(place, RunningDay::empty(date));
                place
            });
            days[place].add(entry, self.timezone)?;
        }
        Some(days)
    }

    fn forget_old_entries(&mut self) {
        let (timezone, entries) = (self.timezone, &mut self.latest_entries);
        let closed = entries.iter().take_while(|it| it.date(timezone) < self.open_days[0].date).count();
        for entry in entries.drain(..closed.max(entries.len().saturating_sub(LATEST_ENTRIES))) {
            if let Some(EntryIdentity::Mark { instant, is_date }) = entry.identity(timezone) {
                let end = &mut self.forgotten_marks_end[usize::from(is_date)];
                *end = Some(instant).max(*end);
            }
        }
    }

    /// The idle days before the first changed row come again with it, and are left as they are.
    fn add_row(
        &mut self,
        day: DailyReturn,
        first_date: Time,
        settings: &Settings,
        rows: &mut Vec<StoredRow>,
    ) {
        let row = day.row(settings);
        if Some(day.date) > self.progress.live_end {
            self.progress.include(Phase::Live, &row);
        } else if day.date < first_date {
            return;
        }
        if day.activity.is_marked {
            self.progress.marked_end = self.progress.marked_end.max(Some(day.date));
        }
        rows.push(StoredRow { row, phase: Phase::Live, revision: 0 });
    }
}

/// The course once it has been through these days, and their returns.
fn follow(mut course: Course, days: &[RunningDay]) -> Option<(Course, Vec<DailyReturn>)> {
    let returns = course.through(days.iter().map(RunningDay::summed)).ok()?;
    Some((course, returns))
}
