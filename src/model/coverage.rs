//! Which lines the tests ran, and exact percentages of them.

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

    pub fn merge(&mut self, other: Self) {
        other.files.into_iter().for_each(|(path, file)| self.add(path, file));
    }

    pub fn totals(&self) -> CoverageTotals {
        self.files.values().map(FileCoverage::totals).sum()
    }
}

/// The executable lines of one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileCoverage {
    /// Each entry is a line's number doubled, plus one if no test reached it. They are sorted and
    /// unique.
    lines: Vec<u32>,
    /// Go reports blocks in place of lines. Each comes with whether it was missed, and they are
    /// sorted and unique.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    blocks: Vec<(Block, bool)>,
}

/// A run of statements between two positions, each a line and a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Block {
    pub start: (u32, u32),
    pub end: (u32, u32),
    pub statements: u32,
}

impl FromIterator<(u32, bool)> for FileCoverage {
    fn from_iter<I: IntoIterator<Item = (u32, bool)>>(lines: I) -> Self {
        let mut file = Self::default();
        lines.into_iter().for_each(|(line, hit)| file.push(line, hit));
        file.sort_and_deduplicate();
        file
    }
}

impl FileCoverage {
    /// Leaves the records unsorted, until they are added to a `Coverage`.
    pub fn push(&mut self, line: u32, hit: bool) {
        self.lines.push(line.min(u32::MAX / 2) * 2 + u32::from(!hit));
    }

    pub fn push_block(&mut self, block: Block, hit: bool) {
        self.blocks.push((block, !hit));
    }

    fn merge(&mut self, mut other: Self) {
        if self.lines.len() < other.lines.len() {
            std::mem::swap(self, &mut other);
        }
        self.lines.extend(other.lines);
        self.blocks.extend(other.blocks);
        self.sort_and_deduplicate();
    }

    /// A covered record sorts first, so that is the one kept.
    fn sort_and_deduplicate(&mut self) {
        self.lines.sort();
        self.lines.dedup_by_key(|packed| *packed / 2);
        self.lines.shrink_to_fit();
        self.blocks.sort();
        self.blocks.dedup_by_key(|(block, _)| (block.start, block.end));
    }

    pub fn lines(&self) -> impl Iterator<Item = (u32, bool)> {
        self.lines.iter().map(|packed| (packed / 2, packed % 2 == 0))
    }

    /// Each record's lines, its weight, and whether a test reached it.
    fn records(&self) -> impl Iterator<Item = (RangeInclusive<u32>, u64, bool)> {
        let blocks = self.blocks.iter().filter(|(block, _)| block.statements > 0);
        (self.lines().map(|(line, hit)| (line..=line, 1, hit))).chain(
            blocks.map(|(block, missed)| {
                (block.start.0..=block.end.0, block.statements.into(), !missed)
            }),
        )
    }

    /// What its totals count.
    pub fn unit(&self) -> &'static str {
        if self.blocks.is_empty() { "line" } else { "statement" }
    }

    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        self.lines.retain(|packed| keep(packed / 2));
        self.blocks.retain(|(block, _)| (block.start.0..=block.end.0).any(&keep));
    }

    pub fn totals(&self) -> CoverageTotals {
        self.records()
            .map(|(_, weight, hit)| CoverageTotals {
                covered: weight * u64::from(hit),
                total: weight,
            })
            .sum()
    }

    /// Runs of uncovered lines. Blank lines and comments do not end a run.
    pub fn gaps(&self) -> Vec<RangeInclusive<u32>> {
        let mut gaps = Vec::<RangeInclusive<u32>>::new();
        let mut is_open = false;
        for (lines, _, hit) in self.records() {
            match gaps.last_mut() {
                _ if hit => {}
                Some(gap) if is_open => *gap = *gap.start()..=*lines.end(),
                _ => gaps.push(lines),
            }
            is_open = !hit;
        }
        gaps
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
