//! Excel workbooks: the one sheet that holds dated rows.

use std::io::{self, Cursor, Read};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use super::damaged;
use super::table::{Cell, Grid, MAX_COLUMNS, Table, Visit, too_many_cells, too_many_columns};
use crate::domain::{Refusal, Stamp};
use crate::input::cells::looks_like_time;
use crate::input::{Format, Limits, ReadOptions};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub struct Sheet(Grid<'static>);

impl Table for Sheet {
    fn format(&self) -> Format {
        Format::Xlsx
    }

    fn scan(&self, _: Option<usize>, visit: &mut Visit) -> Result<(), Refusal> {
        self.0.scan(visit)
    }
}

pub fn open(bytes: &[u8], options: &ReadOptions) -> Result<Sheet, Refusal> {
    check_archive(bytes, options.limits)?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).map_err(broken)?;
    let sheets = workbook.sheets_metadata().to_vec();
    let name = match &options.sheet {
        Some(wanted) => {
            let by_name = sheets.iter().find(|sheet| sheet.name.trim().eq_ignore_ascii_case(wanted.trim()));
            let by_number = || sheets.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
            let names = || sheets.iter().map(|sheet| sheet.name.as_str());
            &by_name.or_else(by_number).ok_or_else(|| choose("no such sheet", names()).value(wanted))?.name
        }
        None => {
            let shown = |sheet: &&calamine::Sheet| {
                sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
            };
            let names: Vec<&str> = sheets.iter().filter(shown).map(|sheet| sheet.name.as_str()).collect();
            data_sheet(&mut workbook, &names, options.limits)?
        }
    };
    read_sheet(&mut workbook, name, usize::MAX, options.limits).map(Sheet)
}

/// Unpacks to nowhere first, since the sizes that an archive states need not be true.
fn check_archive(bytes: &[u8], limits: Limits) -> Result<(), Refusal> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(broken)?;
    if archive.index_for_name("[Content_Types].xml").is_none() {
        return Err(Refusal::invalid("unknown_format", "a zip archive that is not an .xlsx workbook")
            .remedy("unpack it, or save the sheet as .xlsx or CSV"));
    }
    let mut total = 0;
    for index in 0..archive.len() {
        let room = ((limits.bytes - total) as u64).saturating_add(1);
        let mut entry = archive.by_index(index).map_err(broken)?.take(room);
        total += io::copy(&mut entry, &mut io::sink()).map_err(broken)? as usize;
        limits.check_bytes(total)?;
    }
    Ok(())
}

fn data_sheet<'n>(workbook: &mut Workbook, names: &[&'n str], limits: Limits) -> Result<&'n str, Refusal> {
    if let [only] = names {
        return Ok(only);
    }
    let mut dated = Vec::new();
    for name in names {
        let head = read_sheet(workbook, name, 100, limits)?;
        let rows = head.records().filter(|row| row.filled().count() > 1 && row.filled().any(looks_like_time));
        dated.push((rows.count(), *name));
    }
    // A sheet of notes may well give a start and an end date.
    let enough = dated.iter().map(|&(rows, _)| rows).max().unwrap_or(0).clamp(1, 5);
    dated.retain(|&(rows, _)| rows >= enough);
    match dated[..] {
        [(_, name)] => Ok(name),
        [] => Err(choose("no sheet holds dated rows", names.iter().copied())),
        _ => Err(choose("several sheets hold dated rows", dated.iter().map(|&(_, name)| name))),
    }
}

fn choose<'n>(cause: &str, names: impl Iterator<Item = &'n str>) -> Refusal {
    let names: Vec<&str> = names.take(20).collect();
    Refusal::invalid("unknown_sheet", cause)
        .field("sheet")
        .remedy(format!("give --sheet (over HTTP, ?sheet=) with one of {}", names.join(", ")))
}

fn read_sheet(
    workbook: &mut Workbook,
    name: &str,
    rows: usize,
    limits: Limits,
) -> Result<Grid<'static>, Refusal> {
    let mut reader = workbook.worksheet_cells_reader(name).map_err(broken)?;
    let is_percent = |style: &calamine::Style| {
        style.number_format.as_ref().is_some_and(|format| scales_by_hundred(&format.format_code))
    };
    let percent_styles: Vec<bool> = reader.styles().iter().map(is_percent).collect();
    let mut grid = Grid::default();
    let (mut last_row, mut text_bytes) = (None, 0);
    while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(broken)? {
        let (row, column) = cell.get_position();
        let cell = convert(cell.get_value(), percent_styles.get(style) == Some(&true));
        if cell.is_blank() {
            continue;
        }
        if last_row.replace(row) != Some(row) {
            if grid.len() == rows {
                break;
            }
            grid.start_record(row.saturating_add(1));
        }
        if column as usize >= MAX_COLUMNS {
            return Err(too_many_columns());
        }
        text_bytes += cell.as_text().map_or(0, str::len);
        *grid.cell_mut(column as usize) = cell;
        if grid.cell_count() * size_of::<Cell>() + text_bytes > limits.bytes {
            return Err(too_many_cells());
        }
    }
    Ok(grid)
}

/// A quoted or escaped `%` in a number format is only decoration.
fn scales_by_hundred(format: &str) -> bool {
    format.split('"').step_by(2).any(|code| code.replace("\\%", "").contains('%'))
}

fn convert(value: &DataRef, percent: bool) -> Cell<'static> {
    match value {
        DataRef::Empty => Cell::Empty,
        DataRef::Int(value) if percent => Cell::Percent(*value as f64),
        DataRef::Int(value) => Cell::Integer(*value),
        DataRef::Float(value) if percent => Cell::Percent(*value),
        DataRef::Float(value) => Cell::Number(*value),
        DataRef::SharedString(text) => Cell::copied(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Cell::copied(text),
        DataRef::Bool(value) => (*value).into(),
        DataRef::Error(error) => Cell::Text(error.to_string().into()),
        DataRef::DateTime(time) => convert_time(time),
    }
}

fn convert_time(time: &ExcelDateTime) -> Cell<'static> {
    // Past the year 9999 the library's arithmetic overflows.
    let written = (0.0..3e6).contains(&time.as_f64()).then(|| time.as_datetime()).flatten();
    match written {
        Some(written) if time.as_f64() < 1.0 => Cell::Text(written.time().to_string().into()),
        Some(written) => Cell::Stamp(Stamp::Local(written.and_utc().into())),
        None => Cell::Unusable("a date out of range"),
    }
}

fn broken(error: impl std::fmt::Display) -> Refusal {
    damaged("workbook", error)
}
