//! Mathematics on slices and running sums.
