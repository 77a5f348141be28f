use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub files: BTreeMap<Utf8PathBuf, FileCoverage>,
}

impl Coverage {
    /// Adds a file's records. A line is covered if any record of it is.
    pub fn add(&mut self, path: Utf8PathBuf, file: FileCoverage) {
        self.files.entry(path).or_default().merge(file);
    }

    pub fn totals(&self) -> CoverageTotals {
        self.files.values().map(FileCoverage::totals).sum()
    }
}

/// The executable lines of one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileCoverage {
    /// Sorted and unique: a line's number doubled, plus one if no test reached it.
    lines: Vec<u32>,
}

impl FromIterator<(u32, bool)> for FileCoverage {
    fn from_iter<I: IntoIterator<Item = (u32, bool)>>(lines: I) -> Self {
        let pack = |(line, hit): (u32, bool)| line.min(u32::MAX / 2) * 2 + u32::from(!hit);
        let mut file = Self { lines: lines.into_iter().map(pack).collect() };
        file.settle();
        file
    }
}

impl FileCoverage {
    pub fn merge(&mut self, other: Self) {
        self.lines.extend(other.lines);
        self.settle();
    }

    /// A line's covered record sorts first, so that is the one kept.
    fn settle(&mut self) {
        self.lines.sort();
        self.lines.dedup_by_key(|packed| *packed / 2);
        self.lines.shrink_to_fit();
    }

    pub fn lines(&self) -> impl Iterator<Item = (u32, bool)> {
        self.lines.iter().map(|packed| (packed / 2, packed % 2 == 0))
    }

    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        self.lines.retain(|packed| keep(packed / 2));
    }

    pub fn totals(&self) -> CoverageTotals {
        let covered = self.lines().filter(|(_, hit)| *hit).count();
        CoverageTotals { covered: covered as u64, total: self.lines.len() as u64 }
    }

    /// Runs of uncovered lines. Blank lines and comments do not end a run.
    pub fn gaps(&self) -> Vec<RangeInclusive<u32>> {
        (self.lines.chunk_by(|a, b| a % 2 == b % 2))
            .filter(|run| run[0] % 2 == 1)
            .map(|run| run[0] / 2..=run[run.len() - 1] / 2)
            .collect()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CoverageTotals {
    pub covered: u64,
    pub total: u64,
}

impl CoverageTotals {
    /// Rounded down to hundredths, so that a miss never reads as the threshold.
    pub fn percent(self) -> Percent {
        let hundredths = (self.covered * 10_000).checked_div(self.total).unwrap_or(0);
        Percent(hundredths as u32 * (Percent::ONE / 100))
    }

    /// How many more lines must be covered to reach `threshold`, in exact arithmetic.
    pub fn shortfall(self, threshold: Percent) -> u64 {
        let needed = (self.total * u64::from(threshold.0)).div_ceil(u64::from(100 * Percent::ONE));
        needed.saturating_sub(self.covered)
    }
}

impl std::iter::Sum for CoverageTotals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            covered: sum.covered + part.covered,
            total: sum.total + part.total,
        })
    }
}

/// A percentage, exact to four decimal places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "f64", from = "f64")]
pub struct Percent(u32);

impl Percent {
    const ONE: u32 = 10_000;

    pub const fn whole(percent: u32) -> Self {
        Self(percent * Self::ONE)
    }
}

impl From<f64> for Percent {
    fn from(percent: f64) -> Self {
        Self((percent.clamp(0.0, 100.0) * f64::from(Self::ONE)).round() as u32)
    }
}

impl From<Percent> for f64 {
    fn from(percent: Percent) -> Self {
        f64::from(percent.0) / f64::from(Percent::ONE)
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}%", f64::from(*self))
    }
}
