//! Decides what a file holds: a platform's statement, a plain table of an account, or rows.

use super::accounts::{AccountColumns, AccountFile, Heading, read_plain};
use super::columns::{ANY_COLUMN, Curve, Field, Header, Plan, Target, choice, listed};
use super::formats::{self, Grid, Table};
use super::row_sink::RowSink;
use super::statements::{self, Statement, StatementContent};
use super::upload::RowSource;
use super::walk::walk;
use super::{Format, Layout, ModelUpload, ReadOptions, Upload, curve, outcomes, summary};
use crate::domain::{Choice, ModelId, Refusal, remedy};

/// How many records show whether a plain table is an account's.
const SAMPLED_RECORDS: usize = 50;
/// Naming one of these fields, by a header or by a choice, says that a table holds rows.
const ROW_FIELDS: [Field; 5] =
    [Field::Forecast, Field::Realised, Field::Equity, Field::Close, Field::Cumulative];

/// Reads rows or accounts from CSV, JSON, JSON Lines, HTML, xlsx or Parquet, packed or not.
pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Upload, Refusal> {
    read_file(bytes, options, false)
}

/// Reads a file that must hold trades, cash flows or marks. A curve is read as marks.
pub fn read_account(bytes: &[u8], options: &ReadOptions) -> Result<Upload, Refusal> {
    read_file(bytes, options, true)
}

fn read_file(bytes: &[u8], options: &ReadOptions, is_account: bool) -> Result<Upload, Refusal> {
    let chooses_profit = options.columns.iter().any(|choice| choice.is_for_profit());
    let chooses_rows =
        !is_account && !chooses_profit && ROW_FIELDS.into_iter().any(|field| options.chooses(field));
    let read_plain_table = |table: &dyn Table| {
        let header = Header::find(table, &options.columns)?;
        if !chooses_rows && (is_account || chooses_profit || !has_own_names(&header.names)) {
            let heading = Heading::new(header.names.clone(), header.line);
            let sample = Grid::head(table, header.line, SAMPLED_RECORDS).unwrap_or_default();
            if let Some(columns) = AccountColumns::find(&heading, &sample, options, is_account)? {
                let mut file = read_plain(table, &heading, &columns, options)?;
                file.notes.splice(..0, header.notes);
                return of_accounts(file, table.format(), options);
            }
        }
        read_rows(table, header, options)
    };
    let read_statement = |Statement { name, content }, format| {
        let mut upload = match content {
            StatementContent::Accounts(mut file) => {
                file.accounts.iter_mut().for_each(|(_, account)| account.is_statement = true);
                of_accounts(file, format, options)?
            }
            StatementContent::Rows(_) if is_account => {
                let refusal = Refusal::invalid("not_an_account", format!("{name} holds returns, not trades"));
                return Err(refusal.remedy("import it as a model of its own"));
            }
            // The user's choices of columns were for the file, not for the table made from it.
            StatementContent::Rows(table) => {
                let options = ReadOptions { columns: Vec::new(), ..options.clone() };
                let mut upload = read_rows(&table, Header::find(&table, &[])?, &options)?;
                upload.models.iter_mut().for_each(|model| model.source.is_made = true);
                upload
            }
        };
        upload.layout.notes.insert(0, format!("Recognised as {name}."));
        Ok(upload)
    };
    let read_document = |text: &str| {
        statements::in_json(text, options)?
            .map(|statement| read_statement(statement, Format::Json))
            .transpose()
    };
    formats::with_table(bytes, options, read_document, |table| {
        let own_names = table.names().filter(|_| is_account && options.columns.is_empty());
        if let Some((names, columns)) = own_names.and_then(|it| Some((it, AccountColumns::of_own_names(it)?)))
        {
            let heading =
                Heading { names: names.iter().map(|name| name.to_string()).collect(), ..Heading::default() };
            return of_accounts(read_plain(table, &heading, &columns, options)?, table.format(), options);
        }
        let is_plain = chooses_rows || chooses_profit || table.names().is_some_and(has_own_names);
        match if is_plain { None } else { statements::in_table(table, options)? } {
            Some(statement) => read_statement(statement, table.format()),
            None => read_plain_table(table),
        }
    })
}

/// Whether a table has a column named as only rows' columns are. Most that bots post have.
fn has_own_names(names: &[impl AsRef<str>]) -> bool {
    names
        .iter()
        .any(|name| [Field::Forecast, Field::Realised].iter().any(|field| field.as_str() == name.as_ref()))
}

fn of_accounts(
    AccountFile { accounts, columns, notes }: AccountFile,
    format: Format,
    options: &ReadOptions,
) -> Result<Upload, Refusal> {
    let accounts = accounts.into_iter().filter(|(_, account)| !account.is_empty());
    let mut models: Vec<_> =
        accounts.map(|(model, account)| ModelUpload::of_account(model, account)).collect();
    if models.is_empty() {
        return Err(
            Refusal::invalid("no_rows", "there are no closed trades").remedy("export a period that has some")
        );
    }
    models.sort_unstable_by(|a, b| a.model.cmp(&b.model));
    Ok(Upload {
        layout: Layout {
            format,
            summary: summary::of_accounts(&models, options.has_balance),
            columns,
            notes,
        },
        models,
    })
}

fn read_rows(table: &dyn Table, header: Header, options: &ReadOptions) -> Result<Upload, Refusal> {
    let mut plan = Plan::new(table, header, options, Target::Rows)?;
    let (sink, mut notes): (RowSink, _) = walk(table, &plan, options)?;
    let (dates, mut models) = (sink.dates, sink.into_models());
    if plan.curve == Curve::Perhaps {
        settle_curve(&mut plan, &models)?;
    }
    if let Some(name) =
        plan.returns_named(&["cum", "cumul", "cumulative"]).filter(|_| !options.chooses(Field::Realised))
    {
        return Err(outcomes::named_as_total(name, plan.outcome_column().unwrap_or("*")));
    }
    let is_exported = plan.header.names.iter().take(3).eq(["model", "phase", "time"]);
    let source = RowSource {
        curve: plan.curve,
        are_logs: plan.returns_named(&["log"]).is_some(),
        column: plan.outcome_column().map(Into::into),
        is_made: false,
        has_horizon: options.has_horizon,
        lacks_zone: table.lacks_zone(plan.time.column),
        are_costs_meant: table.format() == Format::Json || is_exported || options.chooses(Field::Cost),
        names_forecasts: plan
            .header
            .names
            .iter()
            .any(|name| name.eq_ignore_ascii_case(Field::Forecast.as_str())),
        models: models.len(),
        doubts: plan.doubts,
    };
    models.iter_mut().for_each(|model| model.source = source.clone());
    models.sort_unstable_by(|a, b| a.model.cmp(&b.model));
    let is_empty = |id: &&ModelId| models.binary_search_by_key(&Some(*id), |it| it.model.as_ref()).is_err();
    let empty: Vec<_> =
        plan.series.iter().filter_map(|series| series.model.as_ref()).filter(is_empty).collect();
    if !empty.is_empty() {
        notes.push(format!("Left out, with no values: {}.", listed(empty.iter().map(|id| id.as_str()))));
    }
    let summary = summary::of_rows(&models, dates);
    Ok(Upload { models, layout: Layout { summary, ..plan.into_layout(table.format(), notes) } })
}

/// Decides by their values whether columns with unknown names are curves, and refuses them if that is in doubt.
fn settle_curve(plan: &mut Plan, models: &[ModelUpload]) -> Result<(), Refusal> {
    let choices = |name: &str| {
        let [returns, curve] = [Field::Realised, Field::Equity].map(|field| choice(field, name));
        remedy!["give ", returns, " for returns, with their ", Choice::Units, ", or ", curve, " for a curve"]
    };
    let are_curves = curve::are_plainly_curves(models.iter().map(|model| &model.rows));
    if are_curves && let Some(name) = plan.named_as_returns() {
        let refusal =
            Refusal::invalid("ambiguous_column", "named as returns, but the values look like a curve");
        return Err(refusal.field(name).remedy(choices(if plan.series.len() > 1 { "*" } else { name })));
    }
    let is_gross = |model: &ModelUpload| outcomes::are_gross_returns(&Vec::from_iter(model.rows.returns()));
    if are_curves && models.iter().all(is_gross) {
        let (name, cause) =
            (plan.outcome_column().unwrap_or("*"), "the values look like 1 plus each period's return");
        let remedy =
            remedy!["subtract 1 from each, or give ", choice(Field::Equity, name), " if they are a curve"];
        return Err(Refusal::invalid("ambiguous_column", cause).field("realised").remedy(remedy));
    }
    if !are_curves
        && models.iter().any(|model| curve::is_far_from_zero(&model.rows))
        && models.iter().any(|model| model.rows.returns().any(|value| value < 0.0))
    {
        let named = |are_curves| {
            let columns = models.iter().filter(|model| curve::is_far_from_zero(&model.rows) == are_curves);
            listed(columns.filter_map(|model| model.model.as_ref()).map(|id| id.as_str()))
        };
        let cause = format!(
            "some columns look like returns ({}), and some like curves ({})",
            named(false),
            named(true)
        );
        return Err(Refusal::invalid("ambiguous_column", cause)
            .field("realised")
            .remedy(choices(ANY_COLUMN)));
    }
    if !are_curves {
        plan.curve = Curve::No;
    }
    Ok(())
}
