//! Chooses the mutants to try.

use std::collections::BTreeMap;
use std::rc::Rc;

use camino::Utf8PathBuf;

use crate::gates::changes::Sides;
use crate::gates::since;
use crate::languages;
use crate::model::{Finding, Hash};
use crate::syntax::mutants::Mutant;
use crate::text::{self, Edit, apply_edits};

const MOST_MUTANTS: usize = 20;

pub struct Candidate {
    pub path: Utf8PathBuf,
    pub mutant: Mutant,
    original: Rc<str>,
}

impl Candidate {
    pub fn text_with(&self, edit: &Edit) -> String {
        apply_edits(&self.original, [edit]).unwrap_or_default()
    }

    pub fn as_survivor(&self) -> Finding {
        let line_of = |text: &str| {
            let line = text.lines().nth(self.mutant.line as usize - 1).unwrap_or_default();
            text::clip(line.trim(), 150).into_owned()
        };
        let was = line_of(&self.original);
        let message = match line_of(&self.text_with(&self.mutant.edit)).as_str() {
            "" | ";" | "{}" | "pass" => format!("no test fails when `{was}` is taken out"),
            is => format!("no test fails when `{was}` becomes `{is}`"),
        };
        Finding {
            code: Some("survivor".into()),
            path: Some(self.path.clone()),
            line: Some(self.mutant.line),
            ..Finding::error("moai-loop", message)
        }
    }
}

/// Every changed line gets one mutant before any gets a second. The lines come in an order that is
/// arbitrary, so that a limit does not favour the first file, and that is the same each time.
pub fn mutants(sides: Sides) -> Vec<Candidate> {
    let mut ranked = Vec::new();
    for (path, mut lines) in since::changed_lines(sides) {
        let original: Rc<str> = sides.after.text(&path).into();
        let Some(file) = languages::parse(&path, &original) else { continue };
        let tests = file.syntax.inline_test_lines(&path, &original);
        lines.retain(|line| !tests.iter().any(|range| range.contains(line)));
        let mut on_line: BTreeMap<u32, usize> = BTreeMap::new();
        for mutant in file.mutants(&lines) {
            let earlier = on_line.entry(mutant.line).or_default();
            let rank = (*earlier, Hash::of(format!("{path}:{}", mutant.line)));
            *earlier += 1;
            ranked
                .push((rank, Candidate { path: path.clone(), mutant, original: original.clone() }));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().take(MOST_MUTANTS).map(|(_, candidate)| candidate).collect()
}
