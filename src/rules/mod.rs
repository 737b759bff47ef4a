//! Policies, and the fold from periods to health.
