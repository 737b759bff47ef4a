//! Plain tables of trades, cash flows and marks.

use edgewatch::domain::{Account, RefusalKind, Trade};
use edgewatch::input::{self, Limits, ReadOptions};
use serde_json::json;

use super::{notes, options, refusal, rows, rows_with};

#[track_caller]
pub(super) fn account(bytes: impl AsRef<[u8]>) -> Account {
    let mut upload = input::read(bytes.as_ref(), &ReadOptions::default()).unwrap_or_else(|it| panic!("{it}"));
    assert_eq!(upload.models.len(), 1);
    upload.models.remove(0).account.expect("read as rows")
}

/// Each trade's profit after fees.
pub(super) fn nets(account: &Account) -> Vec<f64> {
    account.trades.iter().map(|trade| (Trade::net(trade) * 1e6).round() / 1e6).collect()
}

pub(super) fn flows(account: &Account) -> Vec<f64> {
    account.cash_flows.iter().map(|flow| flow.amount).collect()
}

#[test]
fn costs_come_off_once_in_whichever_sign_they_are_written() {
    for (columns, values) in [
        ("profit,fees", "10,1.5"),
        ("profit,commission", "10,1.5"),
        ("profit,commission,swap", "10,-1,-0.5"),
        ("net profit,gross profit,commission", "8.5,10,1.5"),
        ("PnL (USD),Profit %,fee", "10,3%,1.5"),
    ] {
        assert_eq!(
            nets(&account(format!("close time,{columns}\n2024-03-04 10:00,{values}\n"))),
            [8.5],
            "{columns}"
        );
    }
}

#[test]
fn deposits_open_trades_and_totals_are_not_trades() {
    let text = "open time,close time,type,profit,balance\n\
        ,2024-03-01,deposit,1000,1000\n2024-03-01,2024-03-04,buy,10,1010\n,2024-03-05,withdrawal,200,810\n\
        2024-03-05,2024-03-06,sell,-4,806\n2024-03-06,,buy,99,\nTotal,,,6,\n";
    let account = account(text);
    assert_eq!(
        (account.balance, nets(&account), flows(&account)),
        (Some(1000.0), vec![10.0, -4.0], vec![-200.0])
    );
    assert!(notes(text).contains("line 6, which is a trade that is still open"));
}

#[test]
fn entry_and_exit_are_times_only_where_they_hold_times() {
    let dated = account("symbol,entry,exit,pnl\nAAA,2024-03-01,2024-03-04,10\n");
    assert_eq!(dated.trades[0].time, input::parse_time("2024-03-04").unwrap());
    let priced = account("date,entry,exit,profit\n2024-03-04,45000,45010,10\n");
    assert_eq!(priced.trades[0].time, dated.trades[0].time);
}

#[test]
fn a_trade_that_closed_before_it_opened_is_refused() {
    let refusal = refusal("entry_time,exit_time,pnl\n2024-03-04 10:00,1970-01-01 00:00,10\n");
    assert_eq!((refusal.code, refusal.line), ("invalid_time", Some(2)));
}

#[test]
fn a_column_that_the_user_leaves_out_is_not_reported_as_unused() {
    for text in ["time,profit,a,b\n2024-03-04,10,x,y\n", "time,realised,a,b\n2024-03-04,0.1,x,y\n"] {
        let upload = input::read(text.as_bytes(), &options("column=ignore=a")).unwrap();
        assert_eq!(upload.layout.notes, ["Not used: `b`."]);
    }
}

#[test]
fn a_table_that_is_read_in_parts_gives_the_same_accounts_and_the_same_faults() {
    const TRADES: u32 = 60_000;
    // Newest first, so the starting balance is in the last part.
    let line = |at: u32| {
        format!(
            "2024-03-{:02} 10:00:00,{},ZZZUSD,{at},2.5,0.5,{}\n",
            1 + at / 3000,
            ["a", "b"][at as usize % 2],
            1002 + at / 2 * 2
        )
    };
    let lines: String = (0..TRADES).rev().map(line).collect();
    let text = format!("close time,model,symbol,id,profit,fees,balance\n{lines}");
    let upload = input::read(text.as_bytes(), &ReadOptions::default()).unwrap();
    assert_eq!(upload.layout.summary, "60,000 trades, 2 models, 2024-03-01 to 2024-03-20, net 120,000");
    for account in upload.models.iter().map(|model| model.account.as_ref().unwrap()) {
        assert_eq!((account.balance, account.trades.len()), (Some(1000.0), 30_000));
        assert!(
            account.trades.iter().rev().is_sorted_by_key(|trade| trade
                .id
                .as_ref()
                .unwrap()
                .parse::<u32>()
                .unwrap())
        );
    }
    let fault = refusal(format!("{text}2024-03-01,a,ZZZUSD,x,much,0,0\n"));
    assert_eq!((fault.line, fault.row), (Some(60_002), Some(60_001)));
    let limited =
        ReadOptions { limits: Limits { rows: 59_999, ..Limits::default() }, ..ReadOptions::default() };
    assert_eq!(input::read(text.as_bytes(), &limited).unwrap_err().kind, RefusalKind::TooLarge);
}

fn account_with(text: &str, query: &str) -> Account {
    input::read(text.as_bytes(), &options(query)).unwrap().models.remove(0).account.unwrap()
}

#[test]
fn payments_go_by_many_words_in_either_column() {
    let text = "time,action,type,profit\n2024-03-04,buy,trade,10\n2024-03-05,,Deposits,500\n\
        2024-03-06,Transfer Out,,300\n2024-03-07,,top-up,40\n2024-03-08,rebalance,,-4\n";
    let account = account(text);
    assert_eq!((nets(&account), flows(&account)), (vec![10.0, -4.0], vec![500.0, -300.0, 40.0]));
}

#[test]
fn an_unused_column_of_costs_is_refused_until_the_user_says_what_it_is() {
    for name in ["comission", "cost", "Loss", "Exit Fees"] {
        let text = format!("time,profit,{name}\n2024-03-04,100,0\n2024-03-05,-50,60\n");
        assert_eq!(refusal(&text).code, "ambiguous_column", "{name}");
        assert_eq!(nets(&account_with(&text, &format!("column=commission={name}"))), [100.0, -110.0]);
        assert_eq!(nets(&account_with(&text, &format!("column=ignore={name}"))), [100.0, -50.0]);
    }
    let both = "time,profit,entry_fee,exit_fee\n2024-03-04,100,30,20\n";
    assert_eq!(nets(&account_with(both, "column=commission=entry_fee&column=commission=exit_fee")), [50.0]);
    for columns in ["net_profit,entry_fee", "profit,stop_loss", "profit,fee_rate", "profit,Fee %"] {
        assert_eq!(nets(&account(format!("time,{columns}\n2024-03-04,100,3\n"))), [100.0], "{columns}");
    }
}

#[test]
fn negative_fees_are_doubted_beside_a_swap_or_one_rebate() {
    let days = |values: &str| String::from_iter((4..8).map(|day| format!("2024-03-0{day},{values}\n")));
    let beside_swap = format!("time,profit,fees,swap\n{}", days("10,-8,-1"));
    for text in [&beside_swap, &format!("time,profit,fees\n2024-03-01,10,0.01\n{}", days("10,-8"))] {
        assert_eq!(refusal(text).field.as_deref(), Some("fees"));
    }
    assert_eq!(nets(&account_with(&beside_swap, "column=commission=fees")), [1.0; 4]);
}

#[test]
fn a_balance_that_the_lines_do_not_explain_is_refused_in_either_order() {
    let mut lines = ["2024-03-04,10,1010,1", "2024-03-05,-100,10910,2", "2024-03-06,-500,10410,3"];
    for _ in 0..2 {
        let [trades, days] =
            ["id", "note"].map(|last| format!("time,profit,balance,{last}\n{}\n", lines.join("\n")));
        assert_eq!([refusal(&trades).code, refusal(&days).code], ["balance_mismatch"; 2]);
        assert_eq!(account_with(&trades, "column=ignore=balance").balance, None);
        assert_eq!(rows_with(&days, "column=equity=balance", json!({})).len(), 2);
        lines.reverse();
    }
    let cumulative = "time,profit,balance\n2024-03-04,100,1100\n2024-03-05,210,1210\n2024-03-06,331,1331\n";
    assert_eq!(rows(cumulative), ["2024-03-05 r=0.1", "2024-03-06 r=0.1"]);
}

#[test]
fn lines_that_only_look_like_closed_trades_in_one_currency_are_not_summed() {
    let dated_total =
        "date,symbol,profit\n2024-03-04,TOTAL,100\n2024-03-05,A,-50\n2024-03-06,A,20\n2024-03-06,Total,70\n";
    assert_eq!(nets(&account(dated_total)), [100.0, -50.0, 20.0]);
    assert_eq!(nets(&account("exit time,pnl,status\n2024-03-04,8,Closed\n2024-03-05,-80,Open\n")), [8.0]);
    assert_eq!(
        nets(&account("date,profit,status,currency\n2024-03-04,8,open,USD\n2024-03-05,2,flat,N/A\n")),
        [8.0, 2.0]
    );
    let mixed = refusal("time,profit,currency\n2024-03-04,100,USD\n2024-03-05,-5000,JPY\n");
    assert_eq!((mixed.code, mixed.line), ("mixed_currencies", Some(3)));
    let sold = account("Date,Sell Date,Profit\n2024-01-04,2024-03-04,100\n");
    assert_eq!(sold.trades[0].time, input::parse_time("2024-03-04").unwrap());
}

#[test]
fn an_id_is_the_same_when_pandas_has_made_it_a_float() {
    let account = account("id,time,profit\n1.0,2024-03-04,1\n1.10,2024-03-04,1\nv2.0,2024-03-04,1\n");
    assert_eq!(
        Vec::from_iter(account.trades.iter().map(|it| it.id.as_deref().unwrap())),
        ["1", "1.10", "v2.0"]
    );
}

#[test]
fn a_table_as_wide_as_metatraders_deals_is_not_taken_for_them() {
    let text = "close_time,position_id,symbol,strategy,side,qty,entry_price,exit_price,stop,target,profit,fees,note\n\
        2024-03-04 10:00,1,A,trend,long,1,10,11,9,12,100,1,x\n";
    assert_eq!(nets(&account(text)), [99.0]);
}

#[test]
fn a_balance_makes_profits_count_beside_returns_and_overrules_the_files_own() {
    let text = "date,symbol,profit,return,balance\n2024-03-04,A,100,0.1,1100\n";
    let upload =
        input::read(text.as_bytes(), &ReadOptions { has_balance: true, ..ReadOptions::default() }).unwrap();
    assert_eq!(upload.layout.summary, "1 trade, 2024-03-04, net 100");
}

#[test]
fn deposits_beside_a_curve_are_read_or_refused_whatever_they_are_called() {
    let curve = |name| format!("date,balance,{name}\n2024-03-04,1000,0\n2024-03-05,1350,500\n");
    let corrected = ["2024-03-05 r=-0.1"];
    for name in ["Deposit/Withdrawal", "Deposits & Withdrawals", "Deposit Amount"] {
        assert_eq!(rows(curve(name)), corrected, "{name}");
    }
    assert_eq!(rows(curve("order_flow")), ["2024-03-05 r=0.35"]);
    for name in ["transfer", "Contributions", "flow", "depsoit", "Einzahlung"] {
        assert_eq!(refusal(curve(name)).field.as_deref(), Some(name));
        assert_eq!(rows_with(curve(name), &format!("column=cash_flow={name}"), json!({})), corrected);
    }
}

#[test]
fn backtesters_own_lists_give_their_net_profit_on_the_closing_date() {
    for (names, values) in [
        (
            "entry_time,exit_time,type,entry,exit,lot,pnl,balance,day_pnl,losses_today",
            "2024-03-01,2024-03-04,BUY,1,2,1,8,1008,99,0",
        ),
        ("entry_date,exit_date,pnl,pnlcomm", "2024-03-01,2024-03-04,10,8"),
        ("Exit Trade Id,Entry Fees,Exit Timestamp,Exit Fees,PnL", "0,1,2024-03-04,1,8"),
        ("close_time,gross_pnl,fees_paid,pnl_usdt", "2024-03-04,10,2,8"),
        ("close_time,close_price,pnl_pips,pnl_dollars", "2024-03-04,1.17,3,8"),
        ("Date,Profit,Option Close Date", "2024-03-01,8,2024-03-04"),
    ] {
        let account = account(format!("{names}\n{values}\n"));
        assert_eq!(
            (nets(&account), account.trades[0].time),
            (vec![8.0], input::parse_time("2024-03-04").unwrap()),
            "{names}"
        );
    }
    let with_signal = "signal,exit_time,pnl\n-1,2024-03-04,480\n";
    let upload =
        input::read(with_signal.as_bytes(), &ReadOptions { has_balance: true, ..ReadOptions::default() });
    assert_eq!(upload.unwrap().layout.summary, "1 trade, 2024-03-04, net 480");
}

#[test]
fn the_prices_of_trades_and_the_levels_of_two_strategies_make_no_curve() {
    assert_eq!(
        refusal("date,amount,price,value\n2024-03-04,10,179,-1790\n2024-03-05,-10,180,1800\n").code,
        "fills_without_profit"
    );
    let trades = refusal(
        "date,side,price,take_profit,pnl_cash\n2024-03-04,buy,179,190,5\n2024-03-05,sell,180,170,6\n",
    );
    assert!(trades.to_string().contains("profit=pnl_cash"), "{trades}");
    let two =
        "date,strategy,equity\n2024-03-04,a,100\n2024-03-05,b,200\n2024-03-06,a,110\n2024-03-07,b,100\n";
    assert_eq!(refusal(two).field.as_deref(), Some("strategy"));
    assert_eq!(
        rows_with(two, "column=model=strategy", json!({})),
        ["a 2024-03-06 r=0.1", "b 2024-03-07 r=-0.5"]
    );
    assert_eq!(rows("date,equity,positions\n2024-03-04,100,5\n2024-03-05,110,7\n"), ["2024-03-05 r=0.1"]);
}

#[test]
fn a_thinned_curve_and_a_grids_padding_are_not_judged() {
    let weekly = json!({"charts": {"Strategy Equity": {"series": {"Equity": {"values": [[1709510400, 100], [1710115200, 101]]}}}}});
    assert!(refusal(weekly.to_string()).to_string().contains("-summary"));
    let grid = ",JAN,FEB,MAR,APR,MAY,JUN,JUL,AUG,SEP,OCT,NOV,DEC\n2023,0,0.01,0,0.02,0,0,0,0,0,0,0,0\n";
    assert_eq!(rows(grid), ["2023-02-01 r=0.01", "2023-03-01 r=0", "2023-04-01 r=0.02"]);
}

#[test]
fn a_payment_is_no_trade_however_its_line_says_so() {
    let read = |column: &str, word: &str| {
        let account =
            account(format!("close_time,{column},profit\n2024-03-04,sell,-50\n2024-03-05,{word},1000\n"));
        (nets(&account), flows(&account))
    };
    for (column, word) in
        [("type", "ACH Deposit"), ("action", "Wire In"), ("side", "deposit"), ("description", "Funds In")]
    {
        assert_eq!(read(column, word), (vec![-50.0], vec![1000.0]), "{word}");
    }
    assert_eq!(read("type", "Cash withdrawal").1, [-1000.0]);
    assert_eq!(nets(&account("close_time,side,description,profit\n2024-03-04,sell,Time deposit,5\n")), [5.0]);
    for name in ["Energy Transfer LP", "American Depositary Shares", "TIME DEPOSIT ETF", "Withdrawal fee"] {
        assert_eq!(read("description", name).0, [-50.0, 1000.0]);
    }
}

#[test]
fn a_profit_that_is_net_in_brackets_keeps_its_fees_off_once() {
    for name in ["Profit (net)", "PnL (after fees)", "Realized PnL [net]", "Profit （net）"] {
        assert_eq!(nets(&account(format!("close_time,{name},Fees\n2024-03-04,10,8\n"))), [10.0], "{name}");
    }
    for name in ["Profit (gross)", "Profit (after tax)", "Profit (before fees; after swap)"] {
        assert_eq!(nets(&account(format!("close_time,{name},Fees\n2024-03-04,10,8\n"))), [2.0], "{name}");
    }
}

#[test]
fn an_order_that_never_filled_is_no_trade() {
    let text =
        "close_time,status,profit\n2024-03-04,closed,0\n2024-03-05,Cancelled,0\n2024-03-06,canceled,3\n";
    assert_eq!(nets(&account(text)), [0.0, 3.0]);
}

#[test]
fn a_second_currency_or_an_unread_cost_is_refused_under_its_other_names() {
    assert_eq!(
        refusal("close_time,profit,ccy\n2024-03-04,1,USD\n2024-03-05,1,JPY\n").code,
        "mixed_currencies"
    );
    assert_eq!(refusal("close_time,profit,financing\n2024-03-04,10,2\n").field.as_deref(), Some("fees"));
}
