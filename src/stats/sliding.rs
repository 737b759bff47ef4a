//! A summary of the latest items, in constant time a step and with no subtraction, so that an
//! outlier leaves no rounding error behind when it drops out.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// Something that sums up a run of items, and joins with the run that follows it.
pub trait Summary: Copy + Default {
    type Item;

    fn of(item: &Self::Item) -> Self;

    fn then(&self, later: &Self) -> Self;
}

/// A two-stack queue: older items have a summary for each suffix, newer ones a single running one.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound(serialize = "S: Serialize, S::Item: Serialize"))]
#[serde(bound(deserialize = "S: Deserialize<'de>, S::Item: Deserialize<'de>"))]
pub struct Sliding<S: Summary> {
    width: usize,
    items: VecDeque<S::Item>,
    older: usize,
    /// The last entry covers all the older items. Rebuilt after loading, to the same bits.
    #[serde(skip)]
    suffixes: Vec<S>,
    newer: S,
}

impl<S: Summary> Sliding<S> {
    pub fn new(width: usize) -> Self {
        Self { width, items: VecDeque::new(), older: 0, suffixes: Vec::new(), newer: S::default() }
    }

    /// Sets memory aside for this many items to come.
    pub fn with_room(mut self, items: usize) -> Self {
        self.items.reserve_exact(items.min(self.width));
        self
    }

    /// Adds an item, and returns the summary of the window that ends with it.
    #[inline(always)]
    pub fn push(&mut self, item: S::Item) -> S {
        if self.items.len() == self.width {
            if self.older == 0 {
                (self.older, self.newer) = (self.width, S::default());
            }
            self.items.pop_front();
            self.older -= 1;
            self.suffixes.pop();
        }
        if self.suffixes.len() != self.older {
            self.rebuild();
        }
        self.newer = self.newer.then(&S::of(&item));
        self.items.push_back(item);
        if let Some(older) = self.suffixes.last() { older.then(&self.newer) } else { self.newer }
    }

    #[cold]
    fn rebuild(&mut self) {
        let mut suffix = S::default();
        self.suffixes.clear();
        self.suffixes.extend(self.items.range(..self.older).rev().map(|item| {
            suffix = S::of(item).then(&suffix);
            suffix
        }));
    }
}
