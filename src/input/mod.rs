//! Bytes to rows, for HTTP and the command line alike.
//!
//! `formats` turns bytes into a table of cells, `columns` decides what each column means, `cells`
//! reads numbers and times, and `walk` joins the three. What depends on a model's settings waits
//! for [`admit`].

mod admit;
mod alert;
mod cells;
mod clock_change;
mod columns;
mod curve;
mod document;
mod export;
mod formats;
mod layout;
mod merge;
mod naming;
mod options;
mod packed;
mod period;
mod prices;
mod remarks;
mod twins;
mod upload;
mod values;
mod walk;

pub use admit::{Admitted, Batch, Split, admit};
pub use alert::{Alert, CLOSE_MESSAGE, FILL_MESSAGE, read_alert};
pub use cells::{parse_time, symbol_named};
pub use columns::ColumnChoice;
pub use document::{read_json, read_summary};
pub use export::{CsvWriter, Exported, quote_cell, text_cell};
pub use formats::decode_text;
pub use layout::{ColumnReading, Format, Layout};
pub use merge::{Conflict, Merged, OnConflict, merge};
pub use naming::model_id_of_file;
pub use options::{DateOrder, DecimalMark, Limits, ReadOptions, Wide};
pub use period::{period_span, second_date};
pub use prices::{PriceUpload, read_prices};
pub use upload::{ModelUpload, Upload, read};
pub use values::RowCheck;
pub use walk::Origin;
