use edgewatch::stats::autocorrelation::Kernel;
use edgewatch::stats::diebold_mariano::{diebold_mariano, with_kernel};

use crate::support::shared_data;

#[test]
fn all_36_cases_match_r() {
    let Some(folder) = shared_data("diebold_mariano") else { return };
    let expected = std::fs::read_to_string(folder.join("DM_EXPECTED.tsv")).unwrap();
    let cases: Vec<Vec<&str>> = expected.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    assert_eq!(cases.len(), 36);
    for case in cases {
        let number = |index: usize| case[index].parse::<f64>().unwrap();
        let loss = |error: &str| error.parse::<f64>().unwrap().abs().powf(number(2));
        let errors = std::fs::read_to_string(folder.join(case[0])).unwrap();
        let pairs = errors.lines().skip(1).map(|line| line.split_once(',').unwrap());
        let differences: Vec<f64> = pairs.map(|(first, second)| loss(first) - loss(second)).collect();
        let kernel = if case[3] == "acf" { Kernel::Uniform } else { Kernel::Bartlett };
        let test = with_kernel(&differences, number(1) as usize, kernel).unwrap();
        assert!((test.statistic - number(4)).abs() < 1e-11, "{case:?}: {test:?}");
        assert!((test.p - number(5)).abs() < 1e-10, "{case:?}: {test:?}");
    }
}

#[test]
fn a_negative_variance_gives_way_to_bartletts() {
    let alternating: Vec<f64> = (0..40).map(|index| if index % 2 == 0 { 1.2 } else { -1.0 }).collect();
    assert!(with_kernel(&alternating, 2, Kernel::Uniform).is_err());
    let bartlett = with_kernel(&alternating, 2, Kernel::Bartlett).unwrap();
    assert_eq!(diebold_mariano(&alternating, 2).unwrap().statistic, bartlett.statistic);
}

#[test]
fn equal_or_too_few_losses_have_no_statistic() {
    assert!(diebold_mariano(&[0.0; 30], 1).is_err());
    assert!(diebold_mariano(&[0.1; 30], 1).is_err());
    assert!(diebold_mariano(&[0.1, 0.3, 0.2], 3).is_err());
}
