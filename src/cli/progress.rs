//! Progress on standard error. It shows only on a terminal, and leaves nothing behind.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn bar(doing: &'static str, steps: usize) -> ProgressBar {
    start(
        ProgressBar::new(steps as u64),
        doing,
        "{spinner} {msg} {wide_bar} {human_pos}/{human_len} {elapsed}",
    )
}

/// For work of unknown length.
pub fn spinner(doing: &'static str) -> ProgressBar {
    start(ProgressBar::new_spinner(), doing, "{spinner} {msg} {elapsed}")
}

fn start(bar: ProgressBar, doing: &'static str, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are fixed");
    let bar = bar.with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}
