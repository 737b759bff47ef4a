//! Hands freed memory back to the system. The allocator does that only as it allocates, so a server that
//! fell idle after a large upload would keep all that the upload took.

use std::cell::Cell;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};

const COLLECT_EVERY: Duration = Duration::from_secs(10);

pub fn runtime() -> std::io::Result<Runtime> {
    // Huge pages make no upload faster, and would hold some 20 MiB that an idle server does not use.
    mimalloc::option_set(mimalloc::sys::mi_option_allow_thp, 0);
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_thp_disable(true).ok();
    Builder::new_multi_thread()
        .enable_all()
        .on_thread_park(collect_now_and_then)
        // A thread for CPU work stops once it has long been idle.
        .on_thread_stop(|| {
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
