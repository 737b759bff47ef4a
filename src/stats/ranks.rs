//! Ranks, with ties sharing their mean.

/// The rank of each value less the middle rank, so that they sum to zero.
pub fn centred_ranks(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut order: Vec<(i64, usize)> = values.map(sort_key).zip(0..).collect();
    order.sort_unstable_by_key(|&(key, _)| key);
    let mut ranks = vec![0.0; order.len()];
    let mut below = -(order.len() as f64) / 2.0;
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        tied.iter().for_each(|&(_, index)| ranks[index] = below + tied.len() as f64 / 2.0);
        below += tied.len() as f64;
    }
    ranks
}

/// An integer in the same order as the value, and quicker to compare. −0 ties with 0.
fn sort_key(value: f64) -> i64 {
    let size = value.abs().to_bits() as i64;
    if value < 0.0 { -size } else { size }
}
