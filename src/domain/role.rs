//! What a key may do.

words! {
    Role, "role" {
        /// Reads everything but keys, webhooks and the audit log.
        Read = "read",
        /// Posts live rows, and reads health and verdicts.
        Write = "write",
        Admin = "admin",
    }
}
