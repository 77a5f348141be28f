//! Workers, claims and crashes.

use crate::support::fleet::{PLAN, REPOS, dispatch_line, fleet};
use crate::support::{Outcome, eventually, sample};

const CHECKOUTS: &str = "for r in */; do git -C $r status --porcelain -b; git -C $r rev-parse HEAD; git -C $r worktree list; done";

fn twelve() -> String {
    REPOS
        .map(|repo| {
            format!("## {repo}\n- [ ] a{repo}\n- [ ] bad{repo}\n- [ ] c{repo}\n- [ ] d{repo}\n")
        })
        .concat()
}

fn green_ticked(plan: &str) -> String {
    plan.replace("[ ]", "[x]").replace("[x] bad", "[ ] bad")
}

#[test]
fn exactly_the_green_tasks_are_ticked() {
    let edit =
        format!("sleep 0.1; [ $T != clib ] || printf '\\nA remark.\\n' >> $OUT/project/{PLAN}");
    let project = fleet(&twelve(), &edit);
    project.write("api/mine.txt", "uncommitted");
    let before = project.sh(CHECKOUTS);
    project
        .dispatch("--parallel 2")
        .exits(1)
        .says("Ticked 9 of the 12 tasks attempted")
        .says("Max iterations reached");
    assert_eq!(project.read(PLAN), green_ticked(&twelve()) + "\nA remark.\n");
    assert!(matches!(project.crowding(), (1..=2, 12)));
    assert_eq!(project.sh(CHECKOUTS), before);
    assert_eq!(project.branches("api"), "aapi.txt\nbadapi.txt broken\ncapi.txt\ndapi.txt\n");
    project.run("dispatch --status").exits(0).says("not ticked").says("moai-loop/ralph-badweb-");
}

#[test]
fn a_twin_that_a_person_adds_is_not_ticked_in_its_place() {
    let insert = format!("sed -i '1a - [ ] test\\n  logout' $OUT/project/{PLAN}");
    let project = fleet("## api\n- [ ] test\n  login\n", &insert);
    project.dispatch("--max-tasks 1").exits(1).says("reworded");
    assert!(!project.read(PLAN).contains("[x]"));
}

#[test]
fn continuous_mode_counts_every_attempt() {
    full_only!();
    let plan = "## api\n- [ ] bad\n- [ ] good\n";
    for (flags, attempts) in [
        ("--parallel 1 1", 1),
        ("--parallel 2 3 --max-task-attempts 5", 3),
        ("--max-tasks 9 --max-task-attempts 3", 4),
    ] {
        let project = fleet(plan, "");
        project.dispatch(flags).exits(1);
        assert_eq!(project.crowding().1, attempts, "{flags}");
    }
}

#[test]
fn more_than_four_workers_share_a_repository_and_a_cross_repo_task_runs_alone() {
    full_only!();
    let plan = "## cross-repo\n- [ ] both in api and web\n## api\n- [ ] t1\n- [ ] t2\n- [ ] t3\n- [ ] t4\n- [ ] t5\n## Optional\n- [ ] frill\n";
    let project = fleet(plan, "until [ $(grep -c + $OUT/log) -ge 5 ]; do sleep 0.05; done");
    project.dispatch("--parallel 6").exits(0).omits("frill");
    assert_eq!(project.crowding(), (5, 7));
    assert!(project.read("../log").ends_with("+both\n-both\n+both\n-both\n"));
    assert_eq!([project.branches("web"), project.branches("lib")], ["both.txt\n", ""]);
}

#[test]
fn two_dispatchers_never_take_the_same_task() {
    full_only!();
    let plan = twelve().replace("bad", "b");
    let project = fleet(&plan, "sleep 0.1");
    let both = [(); 2].map(|()| project.spawn(&dispatch_line("")));
    both.into_iter().for_each(|dispatcher| _ = Outcome::of(dispatcher).exits(0));
    assert_eq!((project.crowding().1, project.read(PLAN)), (12, green_ticked(&plan)));
}

#[test]
fn after_a_kill_the_same_work_goes_on() {
    let hang = "if [ ! -f half.txt ]; then touch half.txt; echo $PPID $$ > $OUT/pids; mv $OUT/pids $OUT/ready; sleep 600; fi";
    for victim in
        ["-INT {dispatcher}", "-KILL {dispatcher}", "-KILL $(pgrep -P {dispatcher} moai-loop)"]
    {
        let project = fleet("## api\n- [ ] slow\n", hang);
        let dispatcher = project.spawn(&dispatch_line(""));
        eventually("the agent is at work", || project.has("../ready"));
        assert_eq!(project.read(PLAN), "## api\n- [~] slow\n");
        project.run("dispatch --status").exits(0).says("running");
        project.sh(&format!(
            "kill {}; cut -d' ' -f2 ../ready > ../agent",
            victim.replace("{dispatcher}", &dispatcher.id().to_string())
        ));
        assert_ne!(Outcome::of(dispatcher).code, Some(0));
        eventually("the agent has ended", || !project.is_running("../agent"));
        project.dispatch("").exits(0);
        assert_eq!(project.branches("api"), "half.txt slow.txt\n", "{victim}");
    }
}

#[test]
fn kills_at_any_moment_leave_nothing_claimed_and_nothing_lost() {
    let plan = twelve().replace("bad", "b");
    let project = fleet(&plan, "");
    for round in 0..sample(4, 40) as u64 {
        let mut dispatcher = project.spawn(&dispatch_line("--merge"));
        std::thread::sleep(std::time::Duration::from_millis(20 + round * 137 % 400));
        if round % 2 == 1 {
            project.try_sh(&format!("pkill -KILL -P {} moai-loop", dispatcher.id()));
        }
        dispatcher.kill().unwrap();
        dispatcher.wait().unwrap();
    }
    project.dispatch("--merge").exits(0);
    assert_eq!(project.read(PLAN), green_ticked(&plan));
    assert_eq!(
        project.sh("ls */*.txt | wc -l; for r in */; do git -C $r status --porcelain; done"),
        "12\n"
    );
}

#[test]
fn a_flag_beats_the_environment_which_beats_project_conf() {
    let project = fleet(&twelve(), "");
    project.sh("mkdir repos; mv api lib web .ralph repos");
    project.write("project.conf", "WB_RALPH_PARALLEL=2\r\nWB_RALPH_MAX_TASKS=\"\"\r\nRALPH_EXECUTION_ENGINE=codex\r\nWB_RALPH_DISPATCH_EXCLUDE=lib\r\n");
    let table = [
        ("", "", "batch 2 codex api,web"),
        ("WB_RALPH_PARALLEL=3 WB_RALPH_MAX_TASKS=9", "", "continuous 3 codex api,web"),
        (
            "WB_RALPH_PARALLEL=3",
            "--parallel 5 --engine devin --exclude api",
            "batch 5 devin lib,web",
        ),
        ("", "--shard 2/2", "batch 2 codex web"),
    ];
    for (vars, flags, expected) in table {
        let report = project
            .try_sh(&format!("{vars} moai-loop dispatch --dry-run --format json {flags}"))
            .exits(0)
            .json();
        let seen = ["mode", "parallel", "engine", "repos"]
            .map(|key| report[key].to_string().replace(['"', '[', ']'], ""));
        assert_eq!(seen.join(" "), expected);
    }
    project.run("dispatch --help").exits(0).says("--parallel N M");
    project
        .try_sh("WB_RALPH_PARALLEL=many moai-loop dispatch")
        .exits(2)
        .warns("$WB_RALPH_PARALLEL is `many`");
    project.run("dispatch --repos ap").exits(2).warns("They are api, lib, web");
    project.run("dispatch").exits(2).warns("`codex` was not found");
    assert_eq!(project.read(&format!("repos/{PLAN}")), twelve());
}
