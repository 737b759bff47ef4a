//! One table, saved in the ways that people and programs save it.

use serde_json::json;

use super::{CLEAN, notes, refusal, rows, rows_with};

const CSV: &str = "time,forecast,realised\n2024-01-15,1,0.01\n2024-01-16,-1,-0.025\n2024-01-17,1,0.005\n";

#[test]
fn separators_line_ends_and_quotes_change_nothing() {
    for text in [
        CSV.replace(',', ";"),
        CSV.replace(',', "\t"),
        CSV.replace(',', "|"),
        CSV.replace(',', "   "),
        CSV.replace(',', " , "),
        CSV.replace(',', ";").replace('.', ","),
        CSV.replace('\n', "\r\n"),
        CSV.replace('\n', "\r"),
        CSV.replace('\n', ",\n"),
        CSV.trim_end().to_owned(),
        format!("sep=;\n{}", CSV.replace(',', ";")),
        format!("\u{feff}{CSV}"),
        CSV.lines().map(|line| format!("\"{}\"\r\n", line.replace(',', "\",\""))).collect(),
        CSV.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\", \""))).collect(),
        CSV.lines().map(|line| format!("| {} |\n", line.replace(',', " | "))).collect(),
    ] {
        assert_eq!(rows(&text), CLEAN, "{text}");
    }
}

#[test]
fn utf16_is_read_by_its_byte_order_mark() {
    let text = format!("\u{feff}{}", CSV.replace(',', "\t"));
    assert_eq!(rows(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), CLEAN);
}

#[test]
fn a_stray_byte_matters_only_where_it_is_used() {
    assert_eq!(rows([b"R\xe9sultats\n", CSV.as_bytes()].concat()), CLEAN);
    assert_eq!(refusal(b"time,symbol,realised\n2024-01-15,Soci\xe9t\xe9,0.01\n").code, "invalid_text");
}

#[test]
fn titles_footers_and_repeated_headers_are_skipped_and_noted() {
    let text = "Strategy report\nDate,2024-02-01\nAccount,123456,Balance,10000\n\n\
        ,Date ,SIGNAL,Realized\n,,-,-\n0,2024-01-17,1,0.005\n,,,\n,Date,Signal,Realized\n\
        1,2024-01-16,-1,-0.025\n   \n2,2024-01-15,1,0.01\nTotal,,1,-0.01\nCopyright 2024, a desk\n";
    assert_eq!(rows(text), CLEAN);
    let notes = notes(text);
    assert!(notes.contains("below line 3") && notes.contains("not data: 9, 13, 14"), "{notes}");
}

#[test]
fn a_percent_sign_settles_the_units_wherever_it_stands() {
    let bare = "2024-01-15,1,1\n2024-01-16,-1,-2.5\n2024-01-17,1,0.5\n";
    for text in [
        format!("time,forecast,realised\n{}", bare.replace('\n', "%\n")),
        format!("time,forecast,Return (%)\n{bare}"),
        format!("time,forecast,realised\n,,%\n{bare}"),
    ] {
        assert_eq!(rows(&text), CLEAN, "{text}");
        assert_eq!(rows_with(&text, "", json!({"units": "bps"}))[1], "2024-01-16 f=-1 r=-250");
        assert_eq!(rows_with(&text, "", json!({"units": "percent"}))[1], "2024-01-16 f=-1 r=-2.5");
    }
    assert_eq!(
        rows_with("time,forecast\n2024-01-15,55%", "", json!({"kind": "probability", "units": "bps"})),
        ["2024-01-15 f=0.55"]
    );
}

#[test]
fn missing_values_are_gaps_and_never_zeros() {
    for gap in ["", "NA", "n/a", "NaN", "null", "#N/A", "-", "."] {
        let text = format!("time,forecast,realised\n2024-01-15,1,{gap}\n2024-01-16,{gap},{gap}\n");
        assert_eq!(rows(&text), ["2024-01-15 f=1"], "{gap}");
        assert!(notes(&text).contains("line 3, which holds no value"));
    }
}

#[test]
fn one_late_date_settles_the_order_of_the_whole_column() {
    let first = |dates: [&str; 3]| {
        rows(format!("date,return\n{}", dates.map(|date| format!("{date},0.01\n")).concat()))[0].clone()
    };
    assert_eq!(first(["01/02/2024", "05/02/2024", "13/02/2024"]), "2024-02-01 r=0.01");
    assert_eq!(first(["01/02/2024", "01/05/2024", "01/13/2024"]), "2024-01-02 r=0.01");
    assert_eq!(first(["01.02.2024", "02.02.2024", "05.02.2024"]), "2024-02-01 r=0.01");
    assert_eq!(first(["Feb-24", "Mar-24", "Apr-24"]), "2024-02-01 r=0.01");
    assert_eq!(first(["24/02/01", "24/02/02", "24/03/05"]), "2024-02-01 r=0.01");
}

#[test]
fn dates_that_nothing_settles_are_refused_until_the_order_is_given() {
    let text = "date,return\n01/02/2024,0.01\n02/02/2024,0.02\n";
    let refusal = refusal(text);
    assert_eq!((refusal.code, refusal.line), ("ambiguous_date", Some(2)));
    assert!(refusal.to_string().contains("--date-order"));
    assert_eq!(rows_with(text, "date_order=dmy", json!({}))[0], "2024-02-01 r=0.01");
    assert_eq!(rows_with(text, "date_order=mdy", json!({}))[0], "2024-01-02 r=0.01");
}

#[test]
fn one_late_number_settles_the_decimal_mark() {
    let text = "time;forecast\n2024-01-15;1.234\n";
    assert_eq!(refusal(text).code, "ambiguous_number");
    assert_eq!(rows_with(text, "decimal=comma", json!({})), ["2024-01-15 f=1234"]);
    assert_eq!(rows(format!("{text}2024-01-16;987,5\n"))[0], "2024-01-15 f=1234");
    assert_eq!(rows(format!("{text}2024-01-16;987.5\n"))[0], "2024-01-15 f=1.234");
    assert_eq!(rows(text.replace(';', ",")), ["2024-01-15 f=1.234"]);
    assert_eq!(rows("time,forecast,Change\n2024-01-15,\"1,234\",\"0,5%\"\n"), ["2024-01-15 f=1.234"]);
}

#[test]
fn an_epoch_column_has_one_unit_even_near_1970() {
    let text = "time,return\n-86400000,0.01\n0,0.02\n86400000,0.03\n1705276800000,0.04\n";
    assert_eq!(
        rows(text),
        ["1969-12-31 r=0.01", "1970-01-01 r=0.02", "1970-01-02 r=0.03", "2024-01-15 r=0.04"]
    );
}

#[test]
fn a_recent_epoch_column_may_change_unit_part_way() {
    let text = "open_time,return\n1735603200000,0.01\n1735689600000000,0.02\n";
    assert_eq!(rows(text), ["2024-12-31 r=0.01", "2025-01-01 r=0.02"]);
}

#[test]
fn a_time_of_day_in_its_own_column_joins_its_date() {
    for clocks in [["10:00", "10:01"], ["100000", "100100"], ["10:00:00 AM", "10:01:00 AM"]] {
        let text =
            format!("<TIME>,<DATE>,return\n{},20240115,0.01\n{},20240115,0.02\n", clocks[0], clocks[1]);
        assert_eq!(rows(text), ["2024-01-15T10:00:00Z r=0.01", "2024-01-15T10:01:00Z r=0.02"]);
    }
}

#[test]
fn columns_are_chosen_by_name_or_number() {
    let text = CSV.replace("time,forecast,realised", "When,My call,Outcome");
    assert_eq!(rows_with(&text, "column=forecast=my call&column=realized=3", json!({})), CLEAN);
    assert_eq!(rows_with(CSV, "column=tag.side=forecast", json!({}))[1], "2024-01-16 r=-0.025 side:-1");
}

#[test]
fn one_word_with_its_accents_typed_two_ways_is_one_symbol() {
    let text = "time,symbol,forecast,realised\n2024-01-15,Nestl\u{e9},1,\n2024-01-15,Nestle\u{301},,0.01\n";
    assert_eq!(rows(text), ["2024-01-15 Nestlé f=1 r=0.01"]);
}

#[test]
fn symbols_that_differ_only_in_case_stay_apart_and_are_noted() {
    let text = "time,symbol,forecast\n2024-01-15,BCPC,1\n2024-01-15,BCpC,-1\n";
    assert_eq!(rows(text).len(), 2);
    assert!(notes(text).contains("`BCPC`, `BCpC`"));
}
