//! Works out in memory what a change does to one model's accounts, and to the rows derived from them.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use serde_json::{Value, json};

use super::derivation::{Derivation, RowChanges};
use super::guards::LiveAccount;
use crate::api::Receipt;
use crate::domain::{
    AccountDay, AccountEntry, Choice, Currency, EntryKind, ModelId, Phase, Refusal, Stamp, StoredAccounts,
    Time, remedy,
};
use crate::import::{AccountPlan, Matcher};
use crate::scoring::account::days;
use crate::store::ModelKey;
use crate::store::accounts::entries::{EntryKey, StoredEntry};
use crate::store::audit::ROWS_AN_ENTRY;
use crate::store::models::Model;

/// What is to be done to the accounts of one locked model.
pub struct AccountChange {
    /// As it is stored now, with any new settings.
    pub model: Model,
    /// Each gets a receipt of its own.
    pub plans: Vec<AccountPlan>,
    pub retracts: Option<EntrySelection>,
    /// Whether its time zone has changed, so that every entry must be dated again.
    pub is_rezoned: bool,
    /// Whether posted rows or a summary have just taken the place of its backtest.
    pub drops_backtest: bool,
    pub correct: bool,
    pub is_by_admin: bool,
}

impl AccountChange {
    /// Only derives the rows again.
    pub fn of(model: Model) -> Self {
        let (plans, retracts, is_rezoned, drops_backtest, correct, is_by_admin) = Default::default();
        Self { model, plans, retracts, is_rezoned, drops_backtest, correct, is_by_admin }
    }
}

/// Entries of the live account: those of one kind that have the id and the time, as far as these are given.
#[derive(Debug, Clone)]
pub struct EntrySelection {
    pub kind: EntryKind,
    pub id: Option<Box<str>>,
    /// A date stands for the whole of its day.
    pub time: Option<Stamp>,
}

/// One account's part of a change.
#[derive(Default)]
pub struct AccountEdits {
    /// The stored entries that the change could touch, with all others of their dates, and then the new ones.
    pub entries: Vec<StoredEntry>,
    pub removed: Vec<EntryKey>,
    /// Whether all that was stored is to be deleted.
    pub is_cleared: bool,
    /// The dates whose entries have changed. Once they are summed again, only those that have none left.
    pub dates: BTreeSet<Time>,
    /// The new sums of the other dates.
    pub days: Vec<AccountDay>,
}

pub struct AccountLedger {
    change: AccountChange,
    accounts: StoredAccounts,
    last_serial: i64,
    derivation: Derivation,
    edits: [AccountEdits; 2],
    audit: BTreeMap<&'static str, Vec<Value>>,
}

/// What to write for a change.
pub struct Settled {
    pub model: ModelKey,
    pub id: ModelId,
    pub receipts: Vec<Receipt>,
    /// Details by action.
    pub audit: BTreeMap<&'static str, Vec<Value>>,
    pub edits: [AccountEdits; 2],
    /// Entries with a higher serial number than this are new.
    pub old_serial: i64,
    /// Before and after.
    pub accounts: [Option<StoredAccounts>; 2],
    pub rows: RowChanges,
}

impl AccountLedger {
    pub fn new(change: AccountChange, derivation: Derivation, entries: [Vec<StoredEntry>; 2]) -> Self {
        let edits = entries.map(|entries| AccountEdits { entries, ..AccountEdits::default() });
        Self {
            accounts: change.model.accounts.unwrap_or_default(),
            last_serial: change.model.progress.entries,
            change,
            derivation,
            edits,
            audit: BTreeMap::new(),
        }
    }

    pub fn id(&self) -> &ModelId {
        &self.change.model.id
    }

    pub fn settle(mut self) -> Result<Settled, Refusal> {
        if self.change.drops_backtest {
            self.clear(Phase::Backtest);
            (self.accounts.backtest_balance, self.accounts.derives_backtest) = (None, false);
        }
        if self.change.is_rezoned {
            self.date_again();
        }
        let mut receipts = Vec::new();
        for plan in std::mem::take(&mut self.change.plans) {
            receipts.push(if plan.replaces { self.replace_backtest(plan) } else { self.add(plan)? });
        }
        receipts.extend(self.change.retracts.take().map(|selection| self.retract(&selection)));
        let [backtest_changed, live_changed] =
            [Phase::Backtest, Phase::Live].map(|account| self.sum_again(account));

        let Self {
            change: AccountChange { model, .. },
            mut accounts,
            last_serial,
            mut derivation,
            edits,
            audit,
        } = self;
        let (before, mut rows) = (
            model.accounts.unwrap_or_default(),
            derivation.update(&model, &mut accounts, last_serial, live_changed)?,
        );
        // A replay also tells the writers which have the model cached that it now takes rows, or no longer does.
        rows.needs_replay |=
            backtest_changed.is_some() || before.derives(Phase::Live) != accounts.derives(Phase::Live);
        Ok(Settled {
            model: model.key,
            id: model.id,
            receipts,
            audit,
            edits,
            old_serial: model.progress.entries,
            accounts: [model.accounts, derivation.has_entries().then_some(accounts)],
            rows,
        })
    }

    fn date(&self, entry: &AccountEntry) -> Time {
        entry.date(self.change.model.settings.timezone)
    }

    fn clear(&mut self, account: Phase) {
        self.edits[account as usize] = AccountEdits { is_cleared: true, ..AccountEdits::default() };
        self.derivation.days[account as usize].clear();
    }

    fn date_again(&mut self) {
        let timezone = self.change.model.settings.timezone;
        for (edits, days) in self.edits.iter_mut().zip(&self.derivation.days) {
            let new_dates = edits.entries.iter().map(|it| it.entry.date(timezone));
            edits.dates.extend(days.iter().map(|day| day.date).chain(new_dates));
        }
    }

    /// Takes out the entries that `is_gone` picks by their places, and gives them.
    fn remove(
        &mut self,
        account: Phase,
        is_gone: impl Fn(usize, &AccountEntry) -> bool,
    ) -> Vec<AccountEntry> {
        let (timezone, mut places) = (self.change.model.settings.timezone, 0..);
        let AccountEdits { entries, removed, dates, .. } = &mut self.edits[account as usize];
        let gone = entries.extract_if(.., |it| places.next().is_some_and(|place| is_gone(place, &it.entry)));
        let note = |stored: StoredEntry| {
            removed.push(stored.key());
            dates.insert(stored.entry.date(timezone));
            stored.entry
        };
        gone.map(note).collect()
    }

    fn insert(&mut self, account: Phase, entries: Vec<AccountEntry>) {
        let dates: HashSet<_> = entries.iter().map(|entry| self.date(entry)).collect();
        let (edits, first_serial) = (&mut self.edits[account as usize], self.last_serial + 1);
        self.last_serial += entries.len() as i64;
        edits.dates.extend(dates);
        edits.entries.extend(
            entries.into_iter().zip(first_serial..).map(|(entry, serial)| StoredEntry { serial, entry }),
        );
    }

    fn log_entries(&mut self, action: &'static str, entries: &[Value]) {
        let details = entries.chunks(ROWS_AN_ENTRY).map(|entries| json!({"entries": entries}));
        self.audit.entry(action).or_default().extend(details);
    }

    /// Adds to an account what it does not hold yet.
    fn add(&mut self, plan: AccountPlan) -> Result<Receipt, Refusal> {
        let AccountPlan { account, entries, repeats, source, currency, balance, balances, live_from, .. } =
            plan;
        if let Some(balances) = balances.filter(|_| !self.change.correct) {
            self.live_account().check_no_gap(&entries, balances)?;
        }
        if let Some(date) = live_from {
            self.move_split(date)?;
        }
        if account == Phase::Backtest {
            self.keep_backtest_balance(balance)?;
        } else if currency.is_some() {
            let stored = self.accounts.currency.filter(|_| !self.change.correct);
            self.accounts.currency = Currency::of_both(stored, currency)?;
        }
        let stored: Vec<_> = self.edits[account as usize].entries.iter().map(|it| &it.entry).collect();
        let (timezone, correct) = (self.change.model.settings.timezone, self.change.correct);
        let changes = Matcher { stored: &stored, source, timezone, correct }.sort_out(entries)?;
        let corrections = changes.replaced.iter().filter(|it| it.is_correction);
        let corrections: Vec<_> =
            corrections.map(|it| json!({"type": stored[it.old].kind, "old": stored[it.old], "new": changes.added[it.new]})).collect();

        let receipt = Receipt::new(
            changes.added.len() - changes.replaced.len() + corrections.len(),
            changes.unchanged + repeats,
        );
        if account == Phase::Live {
            self.check_fits(&changes.added)?;
        } else if receipt.stored > 0 {
            self.audit.entry("backtest.extended").or_default().push(json!({"entries": receipt.stored}));
        }
        self.log_entries("entries.corrected", &corrections);
        let replaced: HashSet<_> = changes.replaced.iter().map(|it| it.old).collect();
        self.remove(account, |place, _| replaced.contains(&place));
        self.insert(account, changes.added);
        Ok(receipt)
    }

    /// Makes this account the model's backtest, unless it is that already.
    fn replace_backtest(
        &mut self,
        AccountPlan { mut entries, repeats, balance, .. }: AccountPlan,
    ) -> Receipt {
        entries.sort_by_key(|entry| entry.time.instant(None));
        let old = &self.edits[Phase::Backtest as usize].entries;
        if self.accounts.backtest_balance == balance && old.iter().map(|it| &it.entry).eq(&entries) {
            return Receipt::new(0, entries.len() + repeats);
        }
        let old =
            self.accounts.backtest_balance.map(|balance| json!({"entries": old.len(), "balance": balance}));
        let [from, to] = [entries.first(), entries.last()].map(|it| it.map(|entry| entry.time.to_string()));
        let new = json!({"entries": entries.len(), "from": from, "to": to, "balance": balance});
        let action = if self.accounts.derives_backtest { "backtest.replaced" } else { "backtest.stored" };
        self.audit.entry(action).or_default().push(json!({"old": old, "new": new}));
        let receipt = Receipt::new(entries.len(), repeats);
        self.clear(Phase::Backtest);
        self.insert(Phase::Backtest, entries);
        (self.accounts.backtest_balance, self.accounts.derives_backtest) = (balance, true);
        receipt
    }

    fn keep_backtest_balance(&mut self, balance: Option<f64>) -> Result<(), Refusal> {
        if self.accounts.backtest_balance.is_some_and(|stored| Some(stored) != balance)
            && !self.change.correct
        {
            let refusal =
                Refusal::conflict("backtest_in_use", "the stored backtest has another starting balance");
            return Err(refusal.remedy(remedy!["to change it, add ", Choice::Correct]));
        }
        (self.accounts.backtest_balance, self.accounts.derives_backtest) = (balance, true);
        Ok(())
    }

    /// A stored day changes its phase only as a correction.
    fn move_split(&mut self, date: Time) -> Result<(), Refusal> {
        let old = self.accounts.live_from.replace(date);
        let mut stored_days = self.derivation.days[Phase::Live as usize].iter();
        if !stored_days.any(|day| (day.date < date) != (Some(day.date) < old)) {
            return Ok(());
        }
        if !self.change.correct {
            let stored = old.map_or("is all live".to_owned(), |old| format!("is live from {}", old.date()));
            let cause =
                format!("these trades are live from {}, but the stored account {stored}", date.date());
            return Err(Refusal::conflict("backtest_overlap", cause)
                .remedy(remedy!["to move the stored model's split to that time, add ", Choice::Correct]));
        }
        let detail = json!({"old": {"live_from": old.map(Time::date)}, "new": {"live_from": date.date()}});
        self.audit.entry("split.moved").or_default().push(detail);
        Ok(())
    }

    /// The receipt counts the entries that are removed as stored.
    fn retract(&mut self, EntrySelection { kind, id, time }: &EntrySelection) -> Receipt {
        let timezone = self.change.model.settings.timezone;
        let is_at = |entry: &AccountEntry, time: Stamp| match time {
            Stamp::Date(date) => entry.date(timezone) == date,
            _ => !entry.time.is_date() && entry.time.instant(timezone) == time.instant(timezone),
        };
        let gone = self.remove(Phase::Live, |_, entry| {
            entry.kind == *kind
                && (id.is_none() || entry.id == *id)
                && time.is_none_or(|time| is_at(entry, time))
        });
        let logged: Vec<_> = gone.iter().map(|entry| json!({"type": kind, "old": entry})).collect();
        self.log_entries("entries.retracted", &logged);
        Receipt::new(gone.len(), 0)
    }

    /// `added` are those of a batch's entries that are new.
    fn check_fits(&self, added: &[AccountEntry]) -> Result<(), Refusal> {
        if !self.change.correct {
            self.live_account().check_not_ahead(added, self.change.model.read_at)?;
        }
        let guarded_before = self.accounts.live_from.filter(|_| !self.change.is_by_admin);
        guarded_before.map_or(Ok(()), |live_from| self.live_account().check_is_live(added, live_from))
    }

    fn live_account(&self) -> LiveAccount<'_> {
        LiveAccount {
            days: &self.derivation.days[Phase::Live as usize],
            timezone: self.change.model.settings.timezone,
        }
    }

    /// Sums the dates whose entries have changed, and gives the first of them.
    fn sum_again(&mut self, account: Phase) -> Option<Time> {
        let (edits, all_days) =
            (&mut self.edits[account as usize], &mut self.derivation.days[account as usize]);
        let first = *edits.dates.first()?;
        edits.days = days(edits.entries.iter().map(|it| &it.entry), self.change.model.settings.timezone);
        edits.days.retain(|day| edits.dates.contains(&day.date));
        let mut later = all_days.split_off(all_days.partition_point(|day| day.date < first));
        later.retain(|day| !edits.dates.contains(&day.date));
        later.extend(&edits.days);
        later.sort_by_key(|day| day.date);
        all_days.append(&mut later);
        edits.dates.retain(|date| edits.days.binary_search_by_key(date, |day| day.date).is_err());
        Some(first)
    }
}
