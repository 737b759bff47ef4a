//! One number: signs, currencies, thousands marks, decimal commas and percentages.

use std::fmt::Display;

use unicode_normalization::UnicodeNormalization;

use crate::input::DecimalMark;
use crate::input::formats::Cell;

/// What R, pandas, Excel, SQL, Bloomberg and FRED write for "no value".
const MISSING: [&str; 18] = [
    "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "<na>", "#n/a", "#n/a n/a", "\\n", ".", "-",
    "--", "–", "—", "*",
];
const CURRENCIES: [char; 10] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪', '₿'];
/// Currencies that are written in letters. One that contains another comes before it.
const CURRENCY_WORDS: [&str; 16] = [
    "USDT", "USD", "EUR", "GBP", "JPY", "CHF", "AUD", "CAD", "US$", "R$", "A$", "C$", "kr", "zł", "Kč", "Ft",
];
const MAX_CHARS: usize = 400;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Amount {
    Missing,
    Plain(f64),
    /// Written as a percentage and held as a fraction, so its units are not in doubt.
    Fraction(f64),
    /// Written with a currency sign.
    Money(f64),
}

pub fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(text))
}

pub fn number_in(cell: &Cell, mark: DecimalMark) -> Option<f64> {
    match *cell {
        Cell::Text(ref text) => match parse_amount(text, mark)? {
            Amount::Plain(value) | Amount::Fraction(value) | Amount::Money(value) => Some(value),
            Amount::Missing => None,
        },
        Cell::Integer(value) => Some(value as f64),
        Cell::Number(value) | Cell::Percent(value) => Some(value),
        _ => None,
    }
}

/// True as 1 and false as 0, as pandas takes them when it multiplies a signal by returns.
pub fn flag_in(cell: &Cell) -> Option<f64> {
    let text = cell.as_text()?;
    ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text)).map(|flag| flag as f64)
}

/// For a number that has no column to show its decimal mark.
pub fn any_number(cell: &Cell) -> Option<f64> {
    DecimalMark::ALL.iter().find_map(|&mark| number_in(cell, mark))
}

pub fn looks_like_number(cell: &Cell) -> bool {
    *cell == Cell::Uncalculated || any_number(cell).is_some()
}

/// `value` times a power of ten, worked in decimal so that 0.07% is the same float as 0.0007.
pub fn shift_point(value: impl Display, places: i32) -> f64 {
    format!("{value}e{places}").parse().unwrap_or(f64::INFINITY)
}

/// A finite number, if the text is one under this decimal mark.
#[inline(always)]
pub fn parse_amount(text: &str, mark: DecimalMark) -> Option<Amount> {
    match fast_float2::parse::<f64, _>(text) {
        Ok(value) if mark == DecimalMark::Point || !text.contains('.') => {
            value.is_finite().then_some(Amount::Plain(value))
        }
        _ => parse_any(text, mark),
    }
}

fn parse_any(text: &str, mark: DecimalMark) -> Option<Amount> {
    match text {
        _ if text.len() > MAX_CHARS => None,
        _ if text.is_ascii() => parse_dressed(text, mark),
        // Full-width digits become plain ones, and the many kinds of space a plain space.
        _ => parse_dressed(
            &text.nfkc().map(plain_sign).filter(|c| !is_direction_mark(*c)).collect::<String>(),
            mark,
        ),
    }
}

fn plain_sign(c: char) -> char {
    match c {
        '−' | '–' | '‐' | '‒' => '-',
        '’' => '\'',
        other => other,
    }
}

fn is_direction_mark(c: char) -> bool {
    matches!(c, '\u{200e}' | '\u{200f}')
}

fn parse_dressed(text: &str, mark: DecimalMark) -> Option<Amount> {
    let is_core = |c: char| c.is_ascii_digit() || c == '.' || c == ',';
    let (start, end) = (text.find(is_core)?, text.rfind(is_core)? + 1);
    let (mut signs, mut negative, mut percent) = (0, false, false);
    let dress = |side: &str| {
        let word = CURRENCY_WORDS.iter().find(|word| side.contains(**word));
        let side = word.map_or_else(|| side.to_owned(), |word| side.replacen(word, "$", 1));
        (
            side.chars().filter(|c| *c != ' ' && !CURRENCIES.contains(c)).collect::<String>(),
            side.contains(CURRENCIES),
        )
    };
    let ((before, sign_before), (after, sign_after)) = (dress(&text[..start]), dress(&text[end..]));
    if before.contains('(') != after.contains(')') || before.contains(')') || after.contains('(') {
        return None;
    }
    for c in before.chars().chain(after.chars()) {
        match c {
            '-' | '(' | '+' => (signs, negative) = (signs + 1, c != '+'),
            '%' if !percent => percent = true,
            ')' => {}
            _ => return None,
        }
    }
    let value: f64 = plain_digits(&text[start..end], mark)?.parse().ok()?;
    let value = if negative { -value } else { value };
    (signs <= 1 && value.is_finite()).then(|| {
        if percent {
            Amount::Fraction(shift_point(value, -2))
        } else if sign_before || sign_after {
            Amount::Money(value)
        } else {
            Amount::Plain(value)
        }
    })
}

/// The digits with a decimal point and no thousands marks, if those stand where they may.
fn plain_digits(core: &str, mark: DecimalMark) -> Option<String> {
    let (decimal, thousands) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    let (mantissa, exponent) = core.split_at(core.find(['e', 'E']).unwrap_or(core.len()));
    let (whole, decimals) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
    let groups: Vec<&str> = whole.split([thousands, ' ', '\'']).collect();
    // India groups by twos above the last three.
    let well_grouped = match groups[..] {
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => true,
    };
    let all_digits =
        groups.iter().chain([&decimals]).all(|part| part.bytes().all(|byte| byte.is_ascii_digit()));
    (well_grouped && all_digits).then(|| format!("{}.{decimals}{exponent}", groups.concat()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use DecimalMark::{Comma, Point};

    #[test]
    fn dressed_numbers_keep_their_value() {
        for (text, mark, value) in [
            ("1,234.5", Point, 1234.5),
            ("13.718,78", Comma, 13718.78),
            ("1\u{202f}234,5 €", Comma, 1234.5),
            ("1'234.5", Point, 1234.5),
            ("1,23,456.7", Point, 123456.7),
            ("−0.02", Point, -0.02),
            ("(0.02)", Point, -0.02),
            ("0.02-", Point, -0.02),
            ("-$1,200", Point, -1200.0),
            ("1,5E-03", Comma, 0.0015),
            ("０．５", Point, 0.5),
        ] {
            assert_eq!(number_in(&Cell::text(text), mark), Some(value), "{text}");
        }
    }

    #[test]
    fn a_percentage_is_the_same_float_as_its_fraction() {
        assert_eq!(parse_amount("0.07%", Point), Some(Amount::Fraction(0.0007)));
        assert_eq!(parse_amount("-3,61 %", Comma), Some(Amount::Fraction(-0.0361)));
    }

    #[test]
    fn near_numbers_are_not_numbers() {
        for text in [
            "0,5", "1,23", "1.2.3", "--1", "(1", "about 1", "1 2", "inf", "1e999", "54.04K", ".", "1%%",
            "1-2",
        ] {
            assert_eq!(parse_amount(text, Point), None, "{text}");
        }
    }
}
