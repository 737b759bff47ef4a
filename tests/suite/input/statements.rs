//! The ways in which real statements differ from the samples: languages, versions and awkward lines.
//! The layouts follow real files. The values are made up.

use std::io::{Cursor, Write};

use edgewatch::domain::RefusalKind;
use edgewatch::input::{self, Limits, ReadOptions};
use rust_xlsxwriter::Workbook;
use serde_json::json;

use super::accounts::{account, flows, nets};
use super::{notes, refusal, rows};

const DEALS: &str =
    "Time,Deal,Symbol,Type,Direction,Volume,Price,Order,Commission,Fee,Swap,Profit,Balance,Comment";

/// A page with a row for each line, whose cells are separated by bars.
fn page(lines: &[&str]) -> String {
    let rows: String =
        lines.iter().map(|line| format!("<tr><td>{}</td></tr>\n", line.replace('|', "</td><td>"))).collect();
    format!("<html><body><table>{rows}</table></body></html>")
}

fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_deal_that_opens_gives_its_commission_to_the_deals_that_close_it() {
    let text = format!(
        "{DEALS}\n2024.03.01 08:00:00,1,,balance,,,,,0,0,0,1000,1000,\n\
         2024.03.04 09:00:00,2,ZZZ,buy,in,2,10,2,-4,0,0,0,996,\n\
         2024.03.04 10:00:00,3,ZZZ,sell,out,1,11,3,-2,0,-0.5,100,1093.5,\n\
         2024.03.05 01:00:00,4,,dividend,in,0,0,,0,0,0,0.5,1094,\n\
         2024.03.05 02:00:00,5,,credit,,,,,0,0,0,500,1094,\n\
         2024.03.05 10:00:00,6,ZZZ,sell,in/out,2,9,6,-4,0,0,-100,990,\n\
         2024.03.06 08:00:00,7,,balance,,,,,0,0,0,-90,900,\n\
         2024.03.06 10:00:00,8,ZZZ,buy,out by,1,8,8,-2,0,0,100,998,\n\
         2024.03.07 10:00:00,9,ZZZ,buy,in,1,8,9,-2,0,0,0,996,\nFloating P/L:,,,-1 250.00\n"
    );
    let account = account(&text);
    assert_eq!(
        (account.balance, nets(&account), flows(&account)),
        (Some(1000.0), vec![95.5, -105.5, 98.0], vec![-90.0])
    );
    let notes = notes(&text);
    assert!(notes.contains("which stand at −1,250") && notes.contains("Left out fees of 2,"), "{notes}");
}

#[test]
fn deals_from_the_python_package_have_numbers_or_names_for_their_types() {
    let text = "ticket,order,time,type,entry,magic,position_id,volume,price,commission,swap,profit,fee,symbol\n\
        1,0,1709280000,2,0,0,0,0,0,0,0,1000,0,\n2,2,1709542800,0,0,7,2,1,10,-1,0,0,0,ZZZ\n3,3,1709546400,1,1,7,2,1,11,-1,0,50,0,ZZZ\n";
    let named = text
        .replace(",2,0,0,0,0,", ",DEAL_TYPE_BALANCE,DEAL_ENTRY_IN,0,0,0,")
        .replace(",0,0,7,", ",DEAL_TYPE_BUY,DEAL_ENTRY_IN,7,")
        .replace(",1,1,7,", ",DEAL_TYPE_SELL,DEAL_ENTRY_OUT_BY,7,");
    for account in [account(text), account(named)] {
        assert_eq!((account.balance, nets(&account)), (Some(1000.0), vec![48.0]));
    }
}

#[test]
fn translated_deals_are_found_below_any_number_of_orders() {
    let mut lines = vec!["开价时间|订单|交易品种|类型|交易量|价位|止损|止盈|时间|状态|注释"];
    lines.extend(["2024.03.04 09:00:00|2|ZZZ|buy limit|1 / 1|10|||2024.03.04 09:00:00|canceled|"; 2500]);
    lines.extend([
        "时间|成交|交易品种|类型|趋势|交易量|价位|订单|手续费|库存费|盈利|结余|注释",
        "2024.03.01 00:00:00|1||balance|||||0.00|0.00|10 000.00|10 000.00|",
        "2024.03.04 09:00:00|2|ZZZ|buy|in|1|10|2|0.00|0.00|0.00|10 000.00|",
        "2024.03.04 10:00:00|3|ZZZ|sell|out|1|11|3|0.00|0.00|1 200.50|11 200.50|",
    ]);
    for text in [page(&lines), lines.join("\n").replace('|', ";")] {
        let account = account(text);
        assert_eq!((account.balance, nets(&account)), (Some(10_000.0), vec![1200.5]));
    }
}

#[test]
fn a_statement_in_a_legacy_encoding_is_known_by_its_shape() {
    let text = page(&[
        "Ордер|Время|Тип|Объем|Символ|Цена|S / L|T / P|Время|Цена|Комиссия|Налоги|Своп|Прибыль",
        "7|2024.03.04 09:00:00|buy|0.10|zzz|10|0|0|2024.03.04 10:00:00|11|-1.00|0.00|-0.50|101.50",
        "8|2024.03.04 09:00:00|sell limit|0.10|zzz|10|0|0|2024.03.04 10:00:00|11|cancelled",
        "Ордер|Время|Тип|Объем|Символ|Цена|S / L|T / P||Цена|Комиссия|Налоги|Своп|Прибыль",
        "9|2024.03.05 09:00:00|buy|0.10|zzz|10|0|0||7|0.00|0.00|0.00|-300.00",
        "Прибыль:|100.00|Плавающая:|-300.00|Маржа:|5.00",
        "Баланс:|2 100.00|Средства:|1 800.00|Свободно:|1 795.00",
    ]);
    let bytes = encoding_rs::WINDOWS_1251.encode(&text).0;
    let account = account(&bytes);
    assert_eq!((account.balance, nets(&account)), (Some(2000.0), vec![100.0]));
    assert!(notes(&bytes).contains("which stand at −300"));
}

#[test]
fn a_signals_positions_have_deposits_among_them_and_no_line_with_a_profit_vanishes() {
    let text = "Time;Type;Volume;Symbol;Price;Volume;Time;Price;Commission;Swap;Profit\n\
        2024.03.04 09:00:00;Buy;0.1;ZZZ;10;0.1;2024.03.04 10:00:00;11;-1;;21\n2024.03.01 08:00:00;Balance;;;;;;;;;500\n";
    let account = account(text);
    assert_eq!((account.balance, nets(&account)), (Some(500.0), vec![20.0]));
    assert_eq!(refusal(text.replace("Balance", "Rebate")).code, "unknown_word");
}

#[test]
fn the_testers_trades_add_up_to_its_balance_despite_their_rounding() {
    let account = account(page(&[
        "#|Zaman|Tip|Emir|Hacim|Fiyat|S / L|T / P|Kar|Bakiye",
        "1|2024.03.04 09:00|buy|1|0.1|10|0|0|",
        "2|2024.03.04 10:00|t/p|1|0.1|10|0|0|1.00|101.00",
        "3|2024.03.04 11:00|close at stop|2|0.1|10|0|0|1.00|102.01",
    ]));
    assert_eq!((account.balance, nets(&account)), (Some(100.0), vec![1.0, 1.01]));
}

#[test]
fn tradingview_is_read_in_other_languages_and_layouts_without_its_open_trade() {
    for text in [
        "Trade number,Type,Date and time,Signal,Price USD,Size (qty),Size (value),Net PnL USD,Return %,Commission USD\n\
         1,Exit long,2024-03-04 11:00,X,11,1,10,8,1,2\n1,Entry long,2024-03-04 09:00,E,10,1,10,8,1,2\n\
         2,Exit long,Open,Open,—,1,10,-3,1,2\n2,Entry long,2024-03-05 09:00,E,10,1,10,-3,1,2\n",
        "交易 #,类型,日期/时间,信号,价格 USD,数量,净损益 USD,净损益 %,最大交易获利 USD,最大交易获利 %,累计损益 USD,累计损益 %\n\
         1,多头出场,2024-03-04 11:00,X,11,1,8,1,9,1,8,1\n1,多头进场,2024-03-04 09:00,E,10,1,8,1,9,1,8,1\n\
         2,多头出场,2024-03-06 11:00,开盘价,9,1,-3,1,0,0,5,1\n2,多头进场,2024-03-05 09:00,E,10,1,-3,1,0,0,5,1\n",
        "Trade #,Type,Signal,Date/Time,Price,Contracts,Profit\n\
         1,Entry Long,E,2024-03-04 09:00,10,1,8\n,Exit Long,X,2024-03-04 11:00,11,,\n\
         2,Entry Long,E,2024-03-05 09:00,10,1,\n,Exit Long,Open,,,,\n",
    ] {
        let account = account(text);
        assert_eq!(
            (nets(&account), account.trades[0].time),
            (vec![8.0], input::parse_time("2024-03-04 11:00").unwrap()),
            "{text}"
        );
    }
}

#[test]
fn tradingviews_workbook_gives_its_initial_capital() {
    let mut workbook = Workbook::new();
    for lines in [
        &[",All USD,All %", "Initial capital,50000", "Net profit,45000,90"][..],
        &[
            "Trade #,Type,Date and time,Signal,Price USD,Net P&L USD",
            "1,Exit long,2024-03-04 11:00,X,11,45000",
            "1,Entry long,2024-03-04 09:00,E,10,45000",
        ],
    ] {
        workbook.add_worksheet().write_row_matrix(0, 0, lines.iter().map(|line| line.split(','))).unwrap();
    }
    let account = account(workbook.save_to_buffer().unwrap());
    assert_eq!((account.balance, nets(&account)), (Some(50_000.0), vec![45_000.0]));
}

#[test]
fn ninjatraders_commission_comes_off_once_and_its_profits_must_be_money() {
    let grid = |profit: &str, total: &str, commission: &str| {
        format!(
            "Trade number;Instrument;Market pos.;Qty;Entry price;Exit price;Entry time;Exit time;Profit;Cum. net profit;Commission\n\
             1;ZZZ;Long;1;100,00;98,00;14.03.2024 09:00:00;14.03.2024 10:00:00;{profit};{total};{commission}\n"
        )
    };
    assert_eq!(nets(&account(grid("-104,00 $", "-104,00 $", "4,00 $"))), [-104.0]);
    assert_eq!(nets(&account(grid("-100,00 $", "-104,00 $", "4,00 $"))), [-104.0]);
    for shown in [grid("-2,00", "-2,00", "4,00 $"), grid("-0,02", "-0,02", "0")] {
        assert!(refusal(shown).to_string().contains("Trades ($)"));
    }
}

#[test]
fn binance_is_read_with_coins_in_its_cells_and_both_sides_open() {
    let account = account(
        "Time(UTC),Symbol,Side,Price,Quantity,Amount,Fee,Realized Profit,Trade Id\n\
         24-03-05 11:00:00,ZZZUSDT,BUY,90,1,90,1USDT,20,4\n24-03-05 10:00:00,ZZZUSDT,SELL,100,1,100,1USDT,-20,3\n\
         24-03-04 11:00:00,ZZZUSDT,SELL,110,1,110,1USDT,0,2\n24-03-04 10:00:00,ZZZUSDT,BUY,120,1,120,1USDT,0,1\n",
    );
    assert_eq!((nets(&account), account.trades[1].id.as_deref()), (vec![-22.0, 18.0], Some("ZZZUSDT:4")));
}

#[test]
fn binances_transactions_have_funding_as_a_cost_and_transfers_as_cash() {
    let account = account(
        "Date(UTC),Type,Amount,Asset,Symbol\n2024-03-05 10:00:00,REALIZED_PNL,20,USDT,ZZZUSDT\n\
         2024-03-05 10:00:00,COMMISSION,-1,USDT,ZZZUSDT\n2024-03-05 08:00:00,FUNDING_FEE,-0.5,USDT,ZZZUSDT\n\
         2024-03-04 08:00:00,TRANSFER,500,USDT,\n",
    );
    assert_eq!((nets(&account), flows(&account)), (vec![18.5], vec![500.0]));
}

#[test]
fn of_all_binances_wallets_only_the_futures_count() {
    let account = account(
        "User_ID,UTC_Time,Account,Operation,Coin,Change,Remark\n7,2024-03-04 07:00:00,Spot,Deposit,BTC,1,\n\
         7,2024-03-04 08:00:00,USD-M Futures,Transfer Between Spot Account and UM Futures Account,USDT,500,\n\
         7,2024-03-05 10:00:00,USD-M Futures,Realized Profit and Loss,USDT,20,\n\
         7,2024-03-05 10:00:00,USD-M Futures,Fee,USDT,-1,\n",
    );
    assert_eq!((nets(&account), flows(&account)), (vec![19.0], vec![500.0]));
}

#[test]
fn ninjatraders_grid_is_read_in_spanish() {
    let account = account(
        "Número de trade;Instrumento;Cuenta;Estrategia;Mercado pos.;Cant.;Precio de entrada;Precio de salida;\
         Tiempo de entrada;Tiempo de salida;Nombre de entrada;Nombre de salida;Ganancias;Con ganancia neto;\
         Comisión;MAE;MFE;ETD;Barras;\n\
         1;ZZZ;Sim;;Long;1;100,00;98,00;14/03/2024 9:00:00 a. m.;14/03/2024 2:00:00 p. m.;E;X;-$ 104,00;-$ 104,00;\
         $ 4,00;$ 0,00;$ 0,00;$ 0,00;3;\n",
    );
    assert_eq!(
        (nets(&account), account.trades[0].time),
        (vec![-104.0], input::parse_time("2024-03-14 14:00").unwrap())
    );
}

#[test]
fn backtesting_pys_profit_is_already_after_commission() {
    let text = ",Size,EntryBar,ExitBar,EntryPrice,ExitPrice,PnL,Commission,ReturnPct,EntryTime,ExitTime\n\
        0,10,1,2,10,11,9.5,0.5,0.095,2024-03-04,2024-03-05\n";
    assert_eq!(nets(&account(text)), [9.5]);
}

#[test]
fn statements_that_a_model_column_joins_are_never_mixed() {
    let runs =
        "ExitBar,PnL,EntryTime,ExitTime,model\n1,5,2024-03-04,2024-03-05,b\n1,7,2024-03-04,2024-03-05,a\n";
    let models = input::read(runs.as_bytes(), &ReadOptions::default()).unwrap().models;
    let read =
        models.iter().map(|it| (it.model.as_ref().unwrap().as_str(), nets(it.account.as_ref().unwrap())));
    assert_eq!(Vec::from_iter(read), [("a", vec![7.0]), ("b", vec![5.0])]);

    let grids = |second: &str| {
        let trade = |model| format!("ZZZ,Long,2024-03-04 09:00:00,2024-03-04 10:00:00,$5.00,{model}\n");
        format!("Instrument,Market pos.,Entry time,Exit time,Profit,model\n{}{}", trade("a"), trade(second))
    };
    assert_eq!(refusal(grids("b")).field.as_deref(), Some("model"));
    assert_eq!(nets(&account(grids("a"))), [5.0, 5.0]);
}

#[test]
fn freqtrade_gives_a_model_for_each_strategy_and_ids_for_a_running_bots_trades() {
    let trade =
        |profit: f64| json!({"pair": "ZZZ/USDT", "close_date": "2024-03-04 11:00:00", "profit_abs": profit});
    let run = |profit| json!({"trades": [trade(profit)], "starting_balance": 1000});
    let result = json!({"strategy": {"Heron": run(5.0), "Owl": run(-2.0)}}).to_string();
    let archive = zipped(&[
        ("result_config.json", b"{}"),
        ("result.json", result.as_bytes()),
        ("result_Owl.json", b"{}"),
    ]);
    let upload = input::read(&archive, &ReadOptions::default()).unwrap();
    assert_eq!(upload.layout.summary, "2 trades, 2 models, 2024-03-04, net 3");

    let (mut closed, mut open) = (trade(1.0), trade(9.0));
    (closed["trade_id"], closed["close_profit_abs"], open["close_date"]) = (7.into(), 4.into(), json!(null));
    let account = account(json!([closed, open]).to_string());
    assert_eq!((nets(&account), account.trades[0].id.as_deref()), (vec![4.0], Some("7")));
    assert!(refusal(b"SQLite format 3\0").to_string().contains("show-trades"));
}

#[test]
fn quantconnects_midnight_closes_the_day_before_and_idle_weekends_are_no_days() {
    // Midnight in New York, from Friday 1 March 2024 to Tuesday, with one sample on Friday morning.
    let points = [(0, 100), (10, 105), (24, 110), (48, 110), (72, 110), (96, 99)];
    let values = points.map(|(hours, value)| json!({"x": 1_709_269_200 + hours * 3600, "y": value}));
    let result = json!({"Charts": {"Strategy Equity": {"Series": {"Equity": {"Values": values}}}}});
    assert_eq!(rows(result.to_string()), ["2024-03-01 r=0.1", "2024-03-04 r=-0.1"]);
}

#[test]
fn the_zeros_that_pad_a_quantstats_grid_are_no_months() {
    let text = ",JAN,FEB,MAR,APR,MAY,JUN,JUL,AUG,SEP,OCT,NOV,DEC,EOY\n\
        2023,0,0,0,0,0,0,0,0,0,0,0.01,0,0.01\n2024,0.02,0,0,0,0,0,0,0,0,0,0,0,0.02\n";
    assert_eq!(rows(text), ["2023-11-01 r=0.01", "2023-12-01 r=0", "2024-01-01 r=0.02"]);
}

#[test]
fn an_export_with_no_closed_trades_names_the_one_to_make() {
    let open = "Symbol,Position,Time,Type,Volume,Price,S / L,T / P,Market Price,Swap,Profit\n\
        ZZZ,7,2024.03.04 09:00:00,sell,0.2,10,,,11,0,-20\n";
    assert_eq!(refusal(open).code, "open_positions");
    // A price of 45,000 is also a spreadsheet's day number.
    let floating = page(&[
        "Ticket|Open Time|Type|Size|Item|Price|S / L|T / P||Price|Commission|Taxes|Swap|Profit",
        "9|2024.03.05 09:00:00|buy|0.10|zzz|46000|0|0||45000|0.00|0.00|0.00|-100.00",
    ]);
    assert_eq!(refusal(floating).code, "open_positions");
    assert_eq!(
        refusal(",All USD,All %,Long USD,Short USD\nNet Profit,5,1,3,2\n").code,
        "summary_without_trades"
    );
}

#[test]
fn pages_archives_and_documents_past_the_limits_are_refused() {
    let options = ReadOptions { limits: Limits { bytes: 1 << 20, rows: 1000 }, ..ReadOptions::default() };
    let deal = "2024.03.04 09:00:00,2,ZZZ,buy,in,2,10,2,-4,0,0,0,996,\n";
    for bytes in [
        format!("<table>{}</table>", "<tr><td colspan=19000>a<td>b".repeat(100)).into_bytes(),
        format!("<table><tr>{}</table>", "<td>".repeat(30_000)).into_bytes(),
        format!("{DEALS}\n{}", deal.repeat(1001)).into_bytes(),
        zipped(&[("trades.csv", &vec![b'0'; 2 << 20])]),
        format!(r#"{{"charts": {{"Strategy Equity": [{}0]}}}}"#, "0,".repeat(100_000)).into_bytes(),
    ] {
        assert_eq!(input::read(&bytes, &options).unwrap_err().kind, RefusalKind::TooLarge);
    }
}

#[test]
fn deep_nesting_costs_no_stack() {
    let deep = format!("{}{}", "<div><table>".repeat(50_000), page(&["time|profit", "2024-03-04|10"]));
    assert_eq!(nets(&account(deep)), [10.0]);
    let lists = format!(
        r#"{{"charts": {{"Strategy Equity": {{"series": {{"Equity": {{"values": {}"#,
        "[".repeat(100_000)
    );
    assert_eq!(refusal(lists).code, "invalid_json");
    let inner = zipped(&[("trades.csv", b"time,profit\n2024-03-04,10\n")]);
    assert_eq!(nets(&account(&inner)), [10.0]);
    assert_eq!(refusal(zipped(&[("inner.xlsx", &inner)])).code, "damaged_file");
}

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/fixtures/statements/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

/// The text with each line's cells changed.
fn with_cells(text: &str, change: impl Fn(&mut Vec<&str>)) -> String {
    let changed = |line: &str| {
        let mut cells = line.split(',').collect();
        change(&mut cells);
        cells.join(",") + "\n"
    };
    text.trim_start_matches('\u{feff}').lines().map(changed).collect()
}

#[test]
fn a_sample_reads_the_same_with_its_columns_reversed_or_with_units_and_titles() {
    let summary = |text: &str| input::read(text.as_bytes(), &ReadOptions::default()).unwrap().layout.summary;
    for name in [
        "mt5_positions",
        "mt5_deals_total_row",
        "tradingview_2025",
        "zipline_perf",
        "yfinance_flat",
        "month_grid",
    ] {
        let text = with_cells(&sample(&format!("{name}.csv")), |_| {});
        let (header, lines) = text.split_once('\n').unwrap();
        let units = with_cells(header, |cells| cells.fill("n/a"));
        for variant in [
            with_cells(&text, |cells| cells.reverse()),
            format!("{header}\n{units}{lines}"),
            format!("# Exported: 2024-04-15\n# Source: desk\n{text}"),
        ] {
            assert_eq!(summary(&variant), summary(&text), "{variant}");
        }
    }
}

#[test]
fn a_lost_column_or_an_unknown_word_neither_doubles_trades_nor_makes_a_deposit_a_profit() {
    let untyped = with_cells(&sample("tradingview_2023_reversing.csv"), |cells| _ = cells.remove(1));
    assert_eq!(nets(&account(untyped)).iter().sum::<f64>(), 205.0);
    assert_eq!(refusal(sample("mt5_deals_total_row.csv").replace("balance", "saldo")).code, "unknown_word");
}
