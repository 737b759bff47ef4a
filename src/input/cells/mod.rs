//! Numbers, times and labels as people write them.

mod clock;
mod dialect;
mod label;
mod number;
mod numeric_time;
mod time;

pub use clock::{Zone, looks_like_clock, parse_zone};
pub use dialect::{Dialect, Surveyed};
pub use label::{formula_safe, label_in, stored_label, symbol_named};
pub use number::{
    Amount, any_number, flag_in, is_missing, looks_like_number, number_in, parse_amount, shift_point,
};
pub use time::{is_written_time, looks_like_time, month_named, parse_time, year_in, year_out_of_range};
