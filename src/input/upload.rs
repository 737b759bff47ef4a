//! A file's rows or accounts, grouped by model and still as they were written.

use std::sync::Arc;

use super::Layout;
use super::columns::{ANY_COLUMN, Curve, Doubts, Field, choice, listed, only_candidate, says, says_own};
use super::curve::{CurveFlow, are_plainly_curves};
use super::outcomes::refuse_labels;
use super::packed::Packed;
use super::version_labels::VersionLabels;
use super::walk::Origin;
use crate::domain::{Account, Choice, Kind, ModelId, Refusal, RowField, Units, remedy};

/// Fewer forecasts than this may all lie between 0 and 1 by chance.
const FORECASTS_TO_DOUBT: usize = 10;

#[derive(Debug, Clone)]
pub struct Upload {
    /// Sorted by id, with none twice. Rows that name no model come first.
    pub models: Vec<ModelUpload>,
    pub layout: Layout,
}

/// One model's rows in file order, or else its account. Never empty.
#[derive(Debug, Clone, Default)]
pub struct ModelUpload {
    pub model: Option<ModelId>,
    pub account: Option<Account>,
    pub(super) rows: Packed,
    pub(super) version_labels: VersionLabels,
    /// The deposits and withdrawals beside a curve.
    pub(super) flows: Vec<CurveFlow>,
    pub(super) source: RowSource,
    pub(super) is_stored: bool,
}

/// What a table's header and format say of all its rows.
#[derive(Debug, Clone, Default)]
pub(super) struct RowSource {
    pub curve: Curve,
    /// Whether the returns' column says that they are logarithms.
    pub are_logs: bool,
    /// The name of the column of returns or levels, if there is just one.
    pub column: Option<Arc<str>>,
    /// Whether the table was made from a statement, so that no choice of columns applies to it.
    pub is_made: bool,
    /// As [`ReadOptions::has_horizon`](super::ReadOptions::has_horizon).
    pub has_horizon: bool,
    /// As [`Table::lacks_zone`](super::formats::Table::lacks_zone), for the column of times.
    pub lacks_zone: bool,
    /// Whether the costs are a bot's or an export's, or the user has chosen their column.
    pub are_costs_meant: bool,
    /// Whether a column has the very name `forecast`.
    pub names_forecasts: bool,
    /// How many models the table has.
    pub models: usize,
    pub doubts: Doubts,
}

impl RowSource {
    /// What a remedy calls the returns or levels: their column, or `*` for those of a wide table.
    pub fn name(&self) -> &str {
        self.column.as_deref().unwrap_or("*")
    }
}

impl Upload {
    /// Whether what was read as returns is plainly the levels of a curve.
    pub fn holds_levels(&self) -> bool {
        are_plainly_curves(self.models.iter().map(|model| &model.rows))
    }

    /// For a file that is all there is to judge: refuses it if its outcomes may have been left unread.
    pub fn check_has_outcomes(&self) -> Result<(), Refusal> {
        if self.models.iter().any(|model| model.rows.has_returns() || !model.source.doubts.returns) {
            return Ok(());
        }
        let unused = self.layout.ignored();
        let cause = format!("no forecast has an outcome, but these are not used: {}", listed(&unused));
        let name = only_candidate(&unused);
        Err(Refusal::invalid("missing_column", cause).field("realised").remedy(remedy![
            "give ",
            choice(Field::Realised, name),
            " for returns, ",
            choice(Field::Equity, name),
            " for a price, ",
            choice(Field::Ignore, name),
            " to leave it out, or ",
            Choice::Prices
        ]))
    }

    /// All the rows, provided that none names a model other than `id`.
    pub fn single(self, id: &ModelId) -> Result<ModelUpload, Refusal> {
        let mut models = self.models.into_iter();
        let stranger =
            models.as_slice().iter().find_map(|rows| Some((rows.model.as_ref().filter(|m| *m != id)?, rows)));
        if let Some((model, rows)) = stranger {
            let refusal =
                Refusal::invalid("wrong_model", format!("these rows are for `{id}`, but this names another"));
            return Err(rows.origin().blame(refusal).field("model").value(model).remedy(remedy![
                "send a fleet's rows to /v1/observations, or pick one column of a wide table with ",
                choice(Field::Realised, ANY_COLUMN)
            ]));
        }
        let mut all = models.next().ok_or_else(super::columns::no_rows)?;
        models.for_each(|more| all.append(more));
        Ok(ModelUpload { model: Some(id.clone()), ..all })
    }
}

impl ModelUpload {
    pub fn of_account(model: Option<ModelId>, account: Account) -> Self {
        Self { model, account: Some(account), ..Self::default() }
    }

    pub(super) fn with_room(rows: usize) -> Self {
        Self { rows: Packed::with_room(rows), ..Self::default() }
    }

    pub(super) fn append(&mut self, later: Self) {
        self.version_labels.append(self.rows.len(), later.version_labels);
        self.rows.append(later.rows);
        self.flows.extend(later.flows);
        if let (Some(account), Some(more)) = (&mut self.account, later.account) {
            account.trades.extend(more.trades);
            account.cash_flows.extend(more.cash_flows);
            account.marks.extend(more.marks);
        }
    }

    /// The number of rows, or of the account's records.
    pub fn len(&self) -> usize {
        self.rows.len() + self.account.as_ref().map_or(0, Account::len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// For rows that a model already holds. They may have come singly, so their rhythm is not questioned.
    pub fn already_stored(self) -> Self {
        Self { is_stored: true, ..self }
    }

    /// Where the first row stood.
    pub fn origin(&self) -> Origin {
        self.rows.origin()
    }

    /// Whether its returns are the changes in a curve.
    pub fn is_curve(&self) -> bool {
        self.source.curve != Curve::No
    }

    /// Whether any row makes a call, by a forecast or a position.
    pub fn has_forecasts(&self) -> bool {
        self.rows.has_calls()
    }

    /// The kind of a model that nobody has described: returns with no forecasts are a strategy's own.
    pub fn implied_kind(&self) -> Result<Kind, Refusal> {
        match (self.has_forecasts(), self.source.doubts.forecasts) {
            // A signal would be applied to these a second time, which turns its short days round.
            (true, _) if self.has_own_returns() => {
                let cause = "the name says that these are a strategy's own returns, but a forecast is scored against the market's";
                Err(Refusal::invalid("kind_needed", cause).field(self.source.name()).remedy(remedy![
                    "leave out the forecasts or positions with ",
                    choice(Field::Ignore, ANY_COLUMN),
                    ", or give ",
                    Choice::Kind.of(Kind::Signal),
                    " if these are the market's returns"
                ]))
            }
            (true, _) if self.may_be_probabilities() => {
                // No kind would make labels into returns, so that is said first.
                refuse_labels(self.rows.returns(), Units::Fraction)?;
                let cause = "every forecast is from 0 to 1, so as signals they would never be short";
                let [probability, signal] =
                    [Kind::Probability, Kind::Signal].map(|kind| Choice::Kind.of(kind));
                Err(Refusal::invalid("kind_needed", cause).field("kind").remedy(remedy![
                    "give ",
                    probability,
                    " if they are chances of a rise, or ",
                    signal,
                    " if the model is always long"
                ]))
            }
            (true, _) => Ok(Kind::Signal),
            (false, false) => Ok(Kind::Pnl),
            (false, true) => {
                Err(Refusal::invalid("missing_column", "none was found, but an unused column may hold it")
                    .field("forecast")
                    .remedy(remedy![
                        "give ",
                        choice(Field::Forecast, ANY_COLUMN),
                        ", with long and short written as 1 and -1; ",
                        choice(Field::Cost, ANY_COLUMN),
                        " for costs that are still to come off; ",
                        Choice::Balance,
                        " if a `pnl` holds trades' profits in money; or ",
                        Choice::Kind.of(Kind::Pnl),
                        " if the returns are a strategy's own"
                    ]))
            }
        }
    }

    /// Beside a column named `forecast`, `pnl` is only another name for `realised`.
    fn has_own_returns(&self) -> bool {
        let name = self.source.name();
        says_own(name) || says(name, "pnl") && !self.source.names_forecasts
    }

    /// Forecasts of only 0 and 1 are a model that is long or flat.
    fn may_be_probabilities(&self) -> bool {
        let forecasts = || self.rows.values(RowField::Forecast);
        forecasts().all(|forecast| (0.0..=1.0).contains(&forecast))
            && forecasts().filter(|forecast| forecast.fract() != 0.0).count() >= FORECASTS_TO_DOUBT
    }
}
