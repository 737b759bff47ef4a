//! Hands freed memory back to the system. The allocator does that only as it allocates, so a server that
//! fell idle after a large upload would keep all that the upload took.

use std::cell::Cell;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};

const COLLECT_EVERY: Duration = Duration::from_secs(10);

/// A thread starts when there is CPU work and stops once it has long been idle, which tells the two apart.
pub fn runtime() -> std::io::Result<Runtime> {
    // Use huge pages, but give back parts of them too.
    mimalloc::option_set(mimalloc::sys::mi_option_allow_thp, 1);
    Builder::new_multi_thread()
        .enable_all()
        .on_thread_start(|| allow_huge_pages(true))
        .on_thread_park(collect_now_and_then)
        .on_thread_stop(|| {
            allow_huge_pages(false);
            mimalloc::collect(true);
            rayon::spawn_broadcast(|_| mimalloc::collect(true));
        })
        .build()
}

fn collect_now_and_then() {
    thread_local!(static LAST: Cell<Instant> = Cell::new(Instant::now()));
    if LAST.get().elapsed() >= COLLECT_EVERY {
        LAST.set(Instant::now());
        mimalloc::collect(true);
    }
}

/// They make an upload faster, but in an idle process Linux fills freed memory back in to form them.
#[cfg(target_os = "linux")]
fn allow_huge_pages(allowed: bool) {
    nix::sys::prctl::set_thp_disable(!allowed).ok();
}

#[cfg(not(target_os = "linux"))]
fn allow_huge_pages(_: bool) {}
