//! Tree ensembles that predict one number from a row of features.

use smartcore::ensemble::random_forest_regressor::{RandomForestRegressor, RandomForestRegressorParameters};
use smartcore::error::Failed;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::xgboost::{XGRegressor, XGRegressorParameters};

use super::{Undefined, mean};

/// Live results are mostly noise, so leaves hold several models each.
const MIN_LEAF: usize = 5;

pub enum Ensemble {
    Forest(RandomForestRegressor<f64, f64, DenseMatrix<f64>, Vec<f64>>),
    Boosting(XGRegressor<f64, f64, DenseMatrix<f64>, Vec<f64>>),
}

impl Ensemble {
    /// 200 trees that try a third of the features at each split.
    pub fn random_forest(rows: &[Vec<f64>], targets: &[f64], seed: u64) -> Result<Self, Undefined> {
        let features = rows.first().map_or(0, Vec::len);
        let parameters = RandomForestRegressorParameters::default()
            .with_n_trees(200)
            .with_m(features.div_ceil(3))
            .with_min_samples_leaf(MIN_LEAF)
            .with_seed(seed);
        RandomForestRegressor::fit(&matrix(rows)?, &targets.to_vec(), parameters)
            .map(Self::Forest)
            .map_err(unfit)
    }

    /// 100 trees of depth 3, each on half of the rows.
    pub fn gradient_boosting(rows: &[Vec<f64>], targets: &[f64], seed: u64) -> Result<Self, Undefined> {
        let parameters = XGRegressorParameters::default()
            .with_n_estimators(100)
            .with_max_depth(3)
            .with_learning_rate(0.03)
            .with_min_child_weight(MIN_LEAF)
            .with_subsample(0.5)
            .with_base_score(mean(targets))
            .with_seed(seed);
        XGRegressor::fit(&matrix(rows)?, &targets.to_vec(), parameters).map(Self::Boosting).map_err(unfit)
    }

    pub fn predict(&self, rows: &[Vec<f64>]) -> Result<Vec<f64>, Undefined> {
        match self {
            Self::Forest(forest) => forest.predict(&matrix(rows)?),
            Self::Boosting(boosting) => boosting.predict(&matrix(rows)?),
        }
        .map_err(unfit)
    }
}

fn matrix(rows: &[Vec<f64>]) -> Result<DenseMatrix<f64>, Undefined> {
    DenseMatrix::from_2d_vec(&rows.to_vec()).map_err(unfit)
}

fn unfit(_: Failed) -> Undefined {
    Undefined::Because("there are no rows or no features to learn from")
}
