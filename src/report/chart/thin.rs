//! Choosing which points of a long line to draw.

/// The indices that keep the first and last point, and each line's lowest and highest in each of
/// `buckets` equal stretches. Unlike sampling or averaging, this cannot hide a spike.
pub fn keep_extremes(len: usize, buckets: usize, lines: &[&dyn Fn(usize) -> Option<f64>]) -> Vec<usize> {
    if len <= 2 * buckets {
        return (0..len).collect();
    }
    let mut kept = vec![0, len - 1];
    for bucket in 0..buckets {
        let stretch = bucket * len / buckets..(bucket + 1) * len / buckets;
        for line in lines {
            let points = stretch.clone().filter_map(|index| Some((line(index)?, index)));
            let extremes = points.map(|point| (point, point)).reduce(|(low, high), (point, _)| {
                (if point.0 < low.0 { point } else { low }, if point.0 > high.0 { point } else { high })
            });
            // A stretch with no value keeps a point too, so that the gap shows.
            kept.extend(extremes.map_or([stretch.start; 2], |(low, high)| [low.1, high.1]));
        }
    }
    kept.sort_unstable();
    kept.dedup();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_spike_in_a_million_survives_either_way() {
        let line = |index| match index {
            123_457 => Some(9.0),
            123_458 => Some(-9.0),
            _ => Some((index as f64).sin()),
        };
        let kept = keep_extremes(1_000_000, 300, &[&line]);
        assert!(kept.len() <= 602);
        assert!([0, 123_457, 123_458, 999_999].iter().all(|index| kept.contains(index)));
    }

    #[test]
    fn a_gap_stays_a_gap() {
        let line = |index| (!(4000..6000).contains(&index)).then_some(1.0);
        assert!(keep_extremes(10_000, 50, &[&line]).into_iter().any(|index| line(index).is_none()));
    }
}
