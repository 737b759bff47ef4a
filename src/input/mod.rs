//! Bytes to rows and accounts, for HTTP and the command line alike.
//!
//! `formats` turns bytes into a table of cells, and `read` decides what the table holds. `statements`
//! reads what platforms export, and `accounts` a plain table of trades. For rows, `columns` decides what
//! each column means, `cells` reads numbers and times, and `walk` joins the two. What depends on a model's
//! settings waits for [`admit`].

mod accounts;
mod admit;
mod alert;
mod cells;
mod clock_change;
mod columns;
mod companions;
mod curve;
mod document;
mod export;
mod formats;
mod layout;
mod merge;
mod model_names;
mod naming;
mod options;
mod order;
mod outcomes;
mod packed;
mod period;
mod prices;
mod read;
mod remarks;
mod row_sink;
mod statements;
mod summary;
mod trade_message;
mod twins;
mod upload;
mod values;
mod version_labels;
mod walk;

pub use admit::{Admitted, Batch, Split, admit};
pub use alert::{Alert, CLOSE_MESSAGE, FILL_MESSAGE, read_alert};
pub use cells::{parse_time, symbol_named};
pub use columns::ColumnChoice;
pub use document::{read_json, read_summary};
pub use export::{CsvWriter, Exported, add_last_cell, quote_cell, text_cell};
pub use formats::decode_text;
pub use layout::{ColumnReading, Format, Layout};
pub use merge::{Conflict, Merged, OnConflict, merge};
pub use naming::model_id_of_file;
pub use options::{DateOrder, DecimalMark, Limits, ReadOptions, Wide};
pub use period::{period_span, second_date};
pub use prices::{PriceUpload, read_prices};
pub use read::{read, read_account};
pub use trade_message::{TradeMessage, freqtrade_template, read_trade_message};
pub use upload::{ModelUpload, Upload};
pub use values::RowCheck;
pub use walk::Origin;
