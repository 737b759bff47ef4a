//! What one model's part of a file would change.

use rayon::prelude::*;

use super::accounts::{AccountPlan, plan_accounts};
use super::contents::NamedBy;
use super::settings::settings_for;
use super::{ImportOptions, ModelContents, Source, StoredModel, VersionPlan, companion, guards, split};
use crate::api::{ModelSetup, RecordedDecision};
use crate::domain::{
    BacktestSummary, Decision, History, ModelId, Outcomes, Phase, Refusal, Row, Settings, Time, Version,
};
use crate::input::{self, Admitted};
use crate::scoring::account::{add_accounts, add_companions};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BacktestChange {
    /// Stored backtest rows stay, and the file's join them.
    Keep,
    /// The file's rows take the place of the stored backtest.
    ReplaceWithRows,
    ReplaceWithSummary(BacktestSummary),
    /// Stored rows from this time on become live, and earlier ones the backtest.
    MoveSplit(Time),
}

#[derive(Debug)]
pub struct ModelPlan {
    pub id: ModelId,
    /// None for a new model.
    pub stored: Option<StoredModel>,
    /// A period that is only measured from the rows is in `rows`, and not here.
    pub settings: Settings,
    pub backtest: BacktestChange,
    /// An export's, for a model that has not been judged here.
    pub decisions: Vec<RecordedDecision>,
    pub rows: Option<Admitted>,
    /// The backtest's account comes before the live one.
    pub accounts: Vec<AccountPlan>,
    /// The `simulated` and `benchmark` of an account's dates, in order.
    pub account_companions: Vec<Row>,
    pub versions: VersionPlan,
    /// Whether the kind was concluded from the file's columns.
    pub kind_is_implied: bool,
    /// Whether the id is only the file's name, so that another strategy's file could lead here by accident.
    pub is_named_by_file: bool,
}

/// Plans models side by side. The refusal given is the first model's, whichever thread finishes first.
pub fn plan_all(
    models: Vec<(ModelContents, Option<StoredModel>)>,
    options: &ImportOptions,
) -> Result<Vec<ModelPlan>, Refusal> {
    let plan = |(contents, stored)| ModelPlan::new(contents, stored, options);
    models.into_par_iter().map(plan).collect::<Vec<_>>().into_iter().collect()
}

impl ModelPlan {
    pub fn new(
        contents: ModelContents,
        stored: Option<StoredModel>,
        options: &ImportOptions,
    ) -> Result<Self, Refusal> {
        if stored.as_ref().is_some_and(|model| model.is_archived) && options.source != Source::Fleet {
            return Err(guards::archived(&contents.id));
        }
        // The user need not be told the name that they gave, nor that of a new model's own file.
        let is_news =
            contents.named_by == NamedBy::Data || contents.named_by == NamedBy::FileName && stored.is_some();
        let id = contents.id.clone();
        let plan = match options.version {
            Some(number @ 2..) => Self::for_version(contents, stored, number, options),
            _ => Self::checked(contents, stored, options),
        };
        plan.map_err(|refusal| if is_news { refusal.model(&id) } else { refusal })
    }

    /// Plans the file as a first backtest of a model with the same settings, and gives that to the version.
    fn for_version(
        mut contents: ModelContents,
        stored: Option<StoredModel>,
        number: u32,
        options: &ImportOptions,
    ) -> Result<Self, Refusal> {
        let stored = stored.ok_or_else(|| Version::unknown(number, 1))?;
        let mut versions = VersionPlan::of(stored.versions.clone());
        // A starting balance that is given is the backtest's own.
        let mut for_model = options.clone();
        for_model.settings.remove("balance");
        contents.setup = None;
        let mut settings = settings_for(&contents, Some(&stored), &for_model)?;
        let blank = StoredModel { settings: settings.clone(), ..StoredModel::default() };
        let as_first = ImportOptions { is_backtest: options.summary.is_none(), ..options.clone() };
        if as_first.summary.is_some() && contents.row_count() > 0 {
            return Err(guards::given_twice());
        }
        let plan = Self::checked(contents, Some(blank), &as_first)?;
        let (id, is_named_by_file) = (plan.id.clone(), plan.is_named_by_file);
        let (read_as, history) = plan.into_history(&mut Vec::new())?;
        settings.period = settings.period.or(read_as.period);
        guards::check_meaning_is_kept(&settings, &read_as, false)?;
        match history.summary {
            Some(summary) => versions.give_summary(number, summary, options.correct)?,
            None => versions.give_rows(
                number,
                history.backtest.into_iter().map(|row| Row { activity: None, ..row }).collect(),
            )?,
        }
        Ok(Self {
            id,
            stored: Some(stored),
            settings,
            backtest: BacktestChange::Keep,
            decisions: Vec::new(),
            rows: None,
            accounts: Vec::new(),
            account_companions: Vec::new(),
            versions,
            kind_is_implied: false,
            is_named_by_file,
        })
    }

    fn checked(
        mut contents: ModelContents,
        stored: Option<StoredModel>,
        options: &ImportOptions,
    ) -> Result<Self, Refusal> {
        let kind_is_implied = options.source != Source::Post
            && (stored.is_none() && contents.setup.is_none() && options.kind().is_none());
        let mut settings = settings_for(&contents, stored.as_ref(), options)?;
        let accounts = plan_accounts(contents.accounts, &mut settings, stored.as_ref(), options)?;
        let backtest_account = accounts.iter().find(|plan| plan.account == Phase::Backtest);
        let unread_outcomes = contents.unread_outcomes.filter(|_| settings.outcomes == Outcomes::Posted);
        if let Some(refusal) = unread_outcomes.clone().filter(|_| options.source != Source::Post) {
            return Err(refusal);
        }
        if let Some(rows) = contents.rows.as_ref().filter(|_| kind_is_implied) {
            settings.kind = rows.implied_kind()?;
        }
        let ModelSetup { summary, mut decisions, versions, .. } = contents.setup.unwrap_or_default();
        let keeps_decisions = stored.as_ref().is_none_or(|model| !model.is_scored);
        decisions.retain(|_| keeps_decisions);
        let live_start = stored.as_ref().and_then(|model| model.live_start);
        let mut versions = VersionPlan::new(stored_versions(stored.as_ref()), versions, keeps_decisions)?;
        let own_backtests =
            contents.rows.as_mut().map(|rows| versions.take_backtests(rows, live_start)).unwrap_or_default();
        let summary = options.summary.or(summary);
        let mut backtest = match (summary, &stored) {
            _ if backtest_account.is_some() => {
                let is_in_the_way = stored.as_ref().is_some_and(StoredModel::has_posted_backtest);
                guards::check_takes_backtest_account(summary, is_in_the_way, options)?;
                if is_in_the_way { BacktestChange::ReplaceWithRows } else { BacktestChange::Keep }
            }
            _ if options.is_backtest => BacktestChange::ReplaceWithRows,
            (None, _) => BacktestChange::Keep,
            (Some(_), Some(stored)) if stored.summary == summary && stored.backtest_end.is_none() => {
                BacktestChange::Keep
            }
            (Some(summary), _) => {
                summary.validate()?;
                stored.iter().try_for_each(|stored| guards::check_takes_summary(stored, options.correct))?;
                BacktestChange::ReplaceWithSummary(summary)
            }
        };

        let admit = |rows| input::admit(rows, &settings, split::asked_for(options));
        let mut rows = contents.rows.filter(|rows| !rows.is_empty()).map(admit).transpose()?;
        let period = rows.as_ref().map(|rows| rows.period).or(settings.period);
        let measured = Settings { period, ..settings.clone() };
        let has_accounts =
            !accounts.is_empty() || stored.as_ref().is_some_and(|model| model.accounts.is_some());
        let mut account_companions =
            rows.as_mut().filter(|_| has_accounts).map(companion::take_rows).unwrap_or_default();
        rows.take_if(|rows| rows.backtest.rows.is_empty() && rows.live.rows.is_empty());
        if !contents.companions.is_empty() {
            let mut dates = companion::account_dates(&accounts, &settings);
            add_companions(&mut dates, &account_companions);
            let are_from_curve = rows.as_ref().is_some_and(|rows| rows.curve_start.is_some());
            for companion in contents.companions {
                let [backtest, live] = rows.as_mut().map_or([&mut [][..], &mut []], |rows| {
                    [&mut rows.backtest.rows[..], &mut rows.live.rows[..]]
                });
                companion.attach(
                    [backtest, if live.is_empty() { &mut dates } else { live }],
                    &measured,
                    are_from_curve,
                )?;
            }
            account_companions = dates.into_iter().filter(Row::is_companion).collect();
        }
        if let Some(rows) = &mut rows {
            // A bot posts forecasts before their outcomes. A backtest or a new model's history has them.
            let is_history = options.is_backtest || stored.is_none() && spans_periods(rows);
            unread_outcomes.filter(|_| is_history).map_or(Ok(()), Err)?;
            guards::check_one_backtest(rows, summary)?;
            stored.iter().try_for_each(|stored| guards::check_curve_joins(rows, stored, options))?;
            if let Some(stored) = stored.as_ref().filter(|_| backtest == BacktestChange::Keep)
                && let Some(start) = split::fit(rows, contents.has_phases, &settings, stored, options)?
            {
                backtest = BacktestChange::MoveSplit(start);
            }
            // A bot's rows must not be lost for the sake of a label.
            versions
                .follow(rows, &own_backtests, stored.as_ref())
                .or_else(|refusal| if options.source == Source::Post { Ok(()) } else { Err(refusal) })?;
        }
        versions.give_labelled(own_backtests, &measured)?;
        let is_named_by_file = contents.named_by == NamedBy::FileName;
        Ok(Self {
            id: contents.id,
            stored,
            settings,
            backtest,
            decisions,
            rows,
            accounts,
            account_companions,
            versions,
            kind_is_implied,
            is_named_by_file,
        })
    }

    /// Its rows, and the entries of its accounts.
    pub fn row_count(&self) -> usize {
        let entries: usize = self.accounts.iter().map(|plan| plan.entries.len()).sum();
        self.rows.as_ref().map_or(0, |rows| rows.backtest.rows.len() + rows.live.rows.len()) + entries
    }

    /// Whether it does anything but add live rows to a model that exists, which is all that a bot's key may do.
    pub fn needs_admin(&self) -> bool {
        let Some(stored) = &self.stored else { return true };
        let Settings { kind, period, balance, .. } = self.settings;
        let mut allowed = stored.settings.clone();
        // A model's first trades settle its kind and period, as its first rows settle its period.
        if !self.accounts.is_empty() {
            (allowed.kind, allowed.period, allowed.balance) = (kind, period, allowed.balance.or(balance));
        }
        allowed != self.settings
            || stored.is_archived
            || self.accounts.iter().any(|plan| plan.account == Phase::Backtest || plan.live_from.is_some())
            || self.backtest != BacktestChange::Keep
            || !self.decisions.is_empty()
            || self.versions.gives_backtest(&stored.versions)
            || self.account_companions.first().is_some_and(|row| Some(row.time) <= stored.backtest_end)
            || self.rows.as_ref().is_some_and(|rows| !rows.backtest.rows.is_empty())
    }

    pub fn changes_versions(&self) -> bool {
        self.versions.changes(stored_versions(self.stored.as_ref()))
    }

    /// What a new model would hold: its settings, with the measured period, and its history. That is divided by
    /// its versions, and so are the `decisions`.
    pub fn into_history(self, decisions: &mut Vec<Decision>) -> Result<(Settings, History), Refusal> {
        let summary = match self.backtest {
            BacktestChange::ReplaceWithSummary(summary) => Some(summary),
            _ => None,
        };
        let (settings, mut history) = match self.rows {
            Some(Admitted { period, backtest, live, .. }) => (
                Settings { period: Some(period), ..self.settings },
                History { backtest: backtest.rows, summary, live: live.rows, ..History::default() },
            ),
            None => (self.settings, History { summary, ..History::default() }),
        };
        let accounts: Vec<_> = self.accounts.iter().map(|plan| plan.summed(&settings)).collect();
        add_accounts(&mut history, &accounts, &settings)?;
        add_companions(history.backtest.iter_mut().chain(&mut history.live), &self.account_companions);
        if self.versions.versions.len() > 1 {
            history.divide(self.versions.versions, self.versions.rows, decisions);
        }
        Ok((settings, history))
    }
}

fn stored_versions(stored: Option<&StoredModel>) -> &[Version] {
    stored.map_or(&[], |model| &model.versions)
}

fn spans_periods(rows: &Admitted) -> bool {
    let mut times = rows.backtest.rows.iter().chain(&rows.live.rows).map(|row| row.time);
    times.next().zip(times.next_back()).is_some_and(|(first, last)| first != last)
}
