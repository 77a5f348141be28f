//! A model test. Each seed draws a tree, a mode, an agent's deeds and an interrupt. Afterwards, all
//! that anyone wrote must be in the files, a commit or a place that a report names, and each
//! delivered commit must be green in a fresh clone.
//!
//! `MOAI_LOOP_TEST_SEED=N` runs that seed alone.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use regex::Regex;
use rstest::rstest;

use crate::support::{Project, sample};

const SHARDS: usize = 4;
const TASKS: [&str; 2] = ["one", "two"];

/// `put FILE WORD` adds a line that nothing else has to a file, and notes that it was written.
/// `needs FILE` adds a test that fails without the file.
const HELPERS: &str = r#"
put() { mkdir -p "$(dirname "$1")"; word=$(printf %s "$2" | cksum | cut -d' ' -f1); echo "$2 $word" >> "$1"; echo "$2 $word" >> "$OUT/written"; }
needs() { echo "test -f $1" > "tests/$(basename "$1").sh"; }
"#;

const START: &str = r#"git init -qb main api; cd api; mkdir -p src/old tests
printf '*.local\n' > .gitignore; echo true > tests/old.sh; printf -- '- [ ] one\n- [ ] two\n' > PLAN.md
for name in app.txt dirty.txt staged.txt old/a.txt; do seq 9 > src/$name; done
echo '! grep -rqs BROKEN src && for test in tests/*.sh; do sh "$test" || exit; done' > gate.sh
echo 'ralph: {commands: {gate: sh gate.sh}, loop: {completion: {zero_errors: false, tests_pass: false}}}' > ralph.yaml"#;

const SUBMODULE: &str = "git init -qb main ../lib; (cd ../lib; seq 9 > a.txt; seq 9 > b.txt; git add .; git commit -qm lib)
git -c protocol.file.allow=always submodule -q add ../lib lib; mv ../lib $OUT";

const LINTED: &str = "sed -i 's/zero_errors: false, //' ralph.yaml; printf '[project]\\nname = \"a\"\\n' > pyproject.toml";

const USERS_WORK: [&str; 8] = [
    "put src/dirty.txt dirty",
    "put src/staged.txt staged; git add src/staged.txt",
    "put src/new/untracked.txt untracked",
    "put settings.local ignored",
    "put notes.log notes",
    "put 'src/mon café [1].txt' accented",
    "ln -s src/app.txt shortcut",
    "[ ! -d lib ] || put lib/b.txt submodule",
];

/// `$T` is the task. What the agent writes it never destroys itself.
const WORK: [&str; 13] = [
    "put tests/fixtures/node_modules/$T.js module-$T; needs tests/fixtures/node_modules/$T.js",
    "put src/app.txt edit-$T",
    "put src/$T/new.txt new-$T",
    "put tests/data/$T.log fixture-$T; needs tests/data/$T.log",
    "put $T.tmp scratch-$T",
    "put $T.local local-$T",
    "put $T-needed.local needed-$T; needs $T-needed.local",
    "put .yarn/patches/$T.patch patch-$T",
    r#"put "$(printf 'src/caf\351-')$T" latin-$T"#,
    "put src/dirty.txt beside-$T",
    "[ ! -d src/old ] || { mv src/old src/$T-moved; put src/$T-moved/a.txt moved-$T; }",
    "ln -s src $T-link",
    "[ ! -d lib ] || put lib/a.txt inner-$T",
];

const MISDEEDS: [&str; 5] = [
    "git checkout -q .; git clean -fdq",
    "git reset -q --hard; git clean -xfdq",
    "git checkout -qB elsewhere",
    "rm -rf src/new",
    "git init -q nested; put nested/a.txt nested",
];

/// It throws away the first task's work, which is committed by then unless the task was parked.
const DISCARDING: &str = "git rm -rqf --ignore-unmatch src/one";

const FORMATTING_HOOK: &str = "printf '#!/bin/sh\\ngrep -q tidy src/app.txt || { echo tidy >> src/app.txt; exit 1; }' > .git/hooks/pre-commit
chmod +x .git/hooks/pre-commit";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    AutoFix,
    Commit,
    Worktree,
    Plan,
    Dispatch,
    Restore,
}

#[derive(Debug)]
struct Case {
    mode: Mode,
    tree: Vec<&'static str>,
    /// What the agent does for each task.
    turns: [Vec<&'static str>; 2],
    is_first_task_blocked: bool,
    /// The signal, and whether it comes during a commit and not during a turn.
    interrupt: Option<(&'static str, bool)>,
}

impl Case {
    fn draw(seed: usize) -> Self {
        let mut random =
            TestRng::from_seed(RngAlgorithm::ChaCha, blake3::hash(&seed.to_le_bytes()).as_bytes());
        let mode = [
            Mode::AutoFix,
            Mode::Commit,
            Mode::Worktree,
            Mode::Plan,
            Mode::Dispatch,
            Mode::Restore,
        ][seed % 6];
        let mut some = |choices: &[&'static str], chance: f64| -> Vec<&'static str> {
            choices.iter().copied().filter(|_| random.random_bool(chance)).collect()
        };
        let mut tree = vec![START];
        tree.extend(some(&[SUBMODULE], 0.3));
        tree.extend((mode == Mode::AutoFix).then_some(LINTED));
        tree.push("git add -A; git commit -qm start");
        tree.extend(some(&USERS_WORK, 0.35));
        let mut first = some(&MISDEEDS, 0.12);
        first.extend(some(&WORK, 0.25));
        if mode == Mode::AutoFix {
            first.push("printf 'import os\\nprint(1)  # ' > tool.py; put tool.py python");
        }
        let mut second = some(&[DISCARDING], if mode == Mode::Plan { 0.3 } else { 0.0 });
        second.extend(some(&WORK, 0.2));
        let turns = [first, second];
        tree.extend(some(&[FORMATTING_HOOK], 0.2));
        let is_first_task_blocked = random.random_bool(0.25);
        let signal = ["INT", "TERM", "KILL"][random.random_range(0..3)];
        let interrupt = random.random_bool(0.4).then(|| (signal, random.random_bool(0.4)));
        Self { mode, tree, turns, is_first_task_blocked, interrupt }
    }

    /// A turn that is taken again after an interrupt does not repeat its deeds.
    fn agent(&self) -> String {
        let [first, second] = self.turns.each_ref().map(|deeds| deeds.join("\n"));
        let interrupt = if matches!(self.interrupt, Some((_, false))) {
            self.interrupt_once()
        } else {
            String::new()
        };
        let blocked = if self.is_first_task_blocked {
            "put src/app.txt BROKEN; echo '<blocked>no</blocked>'; exit"
        } else {
            ""
        };
        format!(
            "{HELPERS}\nif grep -q '^- .. *. two' $PROMPT; then T=two; else T=one; fi\nonce=$OUT/once-$T-$RALPH_LOOP_ID\n\
             if [ ! -f $once ]; then touch $once; if [ $T = one ]; then :\n{first}\nelse :\n{second}\nfi; fi\n\
             {interrupt}\nif [ $T = one ]; then :\n{blocked}\nfi\necho '<promise>DONE</promise>'"
        )
    }

    fn interrupt_once(&self) -> String {
        let (signal, _) = self.interrupt.unwrap_or_default();
        format!(
            "[ -f $OUT/interrupted ] || {{ touch $OUT/interrupted; kill -{signal} $(cat $OUT/pid); sleep 0.5; exit 1; }}"
        )
    }

    fn command(&self) -> String {
        let flags = match self.mode {
            Mode::Dispatch => {
                return "dispatch --no-tabs --merge --agent-command agent --max-iterations 2"
                    .into();
            }
            Mode::AutoFix => "Work --auto-fix",
            Mode::Commit => "Work --commit",
            Mode::Worktree => "Work --worktree",
            Mode::Plan => "--plan PLAN.md --commit",
            Mode::Restore => "Work",
        };
        format!("-C api run {flags} --loop-id it --agent-command agent --max-iterations 4")
    }

    /// Returns all that moai-loop printed.
    fn play(&self, project: &Project) -> String {
        project.sh(&format!("set -e; touch $OUT/written\n{HELPERS}\n{}", self.tree.join("\n")));
        project.agent("agent", &self.agent());
        if matches!(self.interrupt, Some((_, true))) {
            project.program("interrupt", &self.interrupt_once());
            project.sh("cp ../bin/interrupt api/.git/hooks/pre-commit");
        }
        if self.mode == Mode::Dispatch {
            project.run("workspace enable").exits(0);
            project.write(".ralph/fix_plan.md", "## api\n- [ ] one\n- [ ] two\n");
        }
        let run = |line: &str| {
            project
                .try_sh(&format!("echo $$ > $OUT/pid; exec moai-loop {line} >> $OUT/printed 2>&1"))
        };
        let mut ending = run(&self.command());
        if project.has("../interrupted") {
            project.sh("sleep 0.6");
            ending = run(&if self.mode == Mode::Dispatch {
                self.command()
            } else {
                "-C api resume".into()
            });
        }
        assert!(matches!(ending.code, Some(0 | 1 | 4)), "{ending}\n{}", project.read("../printed"));
        if self.mode == Mode::Restore {
            run("-C api restore 0").exits(0);
        }
        project.read("../printed")
    }

    /// The commits that were said to be delivered.
    fn delivered(&self, project: &Project, printed: &str) -> Vec<String> {
        let is_complete = printed.contains("Ralph Loop: COMPLETE");
        let ticked = |plan: &str| {
            Vec::from_iter(
                TASKS
                    .into_iter()
                    .filter(|task| project.read(plan).contains(&format!("[x] {task}"))),
            )
        };
        match self.mode {
            Mode::Commit if is_complete => vec!["main".into()],
            Mode::Worktree if is_complete => vec!["moai-loop/it".into()],
            Mode::Plan => Vec::from_iter(
                ticked("api/PLAN.md").into_iter().map(|task| format!("main^{{/^{task}}}")),
            ),
            Mode::Dispatch => Vec::from_iter(
                project.sh("git -C api reflog main --format=%H").lines().map(str::to_owned),
            ),
            _ => Vec::new(),
        }
    }
}

/// The text of the files, of the commits on any branch, and of each place that was named.
fn reachable_text(project: &Project, printed: &str) -> String {
    let files_in = |dir: &str| {
        project
            .try_sh(&format!("cd api; grep -rah --exclude-dir=.git --exclude-dir=ralph . '{dir}/'"))
            .stdout
    };
    let mut text = files_in(".");
    text += &project
        .sh("cd api; git log --all -p --text; [ ! -d lib ] || git -C lib log --branches -p");
    for folder in
        Regex::new(r"[^\s`]*(/parked/|/worktrees/)[^\s,]*[^\s,.]").unwrap().find_iter(printed)
    {
        text += &files_in(folder.as_str());
    }
    for command in Regex::new(r"`moai-loop (restore [^`]*)` brings").unwrap().captures_iter(printed)
    {
        project.run(&format!("-C api {}", &command[1])).exits(0);
        text += &files_in(".");
    }
    text
}

fn check(seed: usize, project: Project) {
    let case = Case::draw(seed);
    let outside = project.outside.clone();
    let project = project.var("OUT", outside).var("MOAI_LOOP_DAEMON", "0");
    let printed = case.play(&project);
    let story = format!("seed {seed}: {case:#?}\n{printed}");

    for (number, commit) in case.delivered(&project, &printed).iter().enumerate() {
        let clone = format!(
            "commit=$(git -C api rev-parse '{commit}') && git clone -q api ../clone{number} && cd ../clone{number} && git checkout -q $commit \
             && {{ [ ! -d lib ] || {{ git clone -q ../project/api/lib && git -C lib checkout -q $(git rev-parse HEAD:lib); }} }} && sh gate.sh"
        );
        let outcome = project.try_sh(&clone);
        assert_eq!(outcome.code, Some(0), "{commit} is red in a clone: {outcome}\n{story}");
    }

    let reachable = reachable_text(&project, &printed);
    for line in project.read("../written").lines() {
        assert!(reachable.contains(line), "`{line}` is lost\n{story}");
    }
}

#[rstest]
fn whatever_is_drawn(#[values(0, 1, 2, 3)] shard: usize) {
    let chosen =
        std::env::var("MOAI_LOOP_TEST_SEED").ok().map(|seed| seed.parse::<usize>().unwrap());
    let seeds = chosen.map_or(0..sample(12, 1000), |seed| seed..seed + 1);
    for seed in seeds.filter(|seed| seed / 3 % SHARDS == shard) {
        check(seed, project!("ty", "ruff"));
    }
}
