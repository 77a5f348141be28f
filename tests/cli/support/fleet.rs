//! A folder of repositories with a plan.

use super::Project;

pub const PLAN: &str = ".ralph/fix_plan.md";
pub const REPOS: [&str; 3] = ["api", "lib", "web"];

/// Logs `+TASK` and `-TASK` around `script`, in which `$T` is the task's first word. It then leaves
/// a file of that name, breaks the gate if the name starts with `bad`, and says that it is done.
fn agent(project: &Project, script: &str) {
    let log = project.outside.join("log");
    project.program(
        "agent",
        &format!(
            "T=$(sed -n 's/^- \\[ \\] \\([a-z0-9]*\\).*/\\1/p' | head -n 1); OUT={}; echo +$T >> {log}
             {script}
             echo work > $T.txt; case $T in bad*) touch broken;; esac
             echo -$T >> {log}; echo '<promise>DONE</promise>'",
            project.outside.display(),
            log = log.display()
        ),
    );
}

/// Each repository is green unless it has the file `broken`, or both `left.txt` and `right.txt`.
pub fn fleet(plan: &str, script: &str) -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.replace(
        "ralph.yaml",
        "test -f done",
        "'test ! -f broken -a ! \\( -f left.txt -a -f right.txt \\)'",
    );
    let init =
        "mkdir $r; cp ralph.yaml $r; (cd $r; git init -qb main; git add .; git commit -qm start)";
    project.sh(&format!("for r in {}; do {init}; done; rm ralph.yaml", REPOS.join(" ")));
    project.run("workspace enable").exits(0);
    project.write(PLAN, plan);
    agent(&project, script);
    project
}

impl Project {
    pub fn dispatch(&self, flags: &str) -> super::Outcome {
        self.run(&dispatch_line(flags))
    }

    /// The most agents that were at work at once, and how many turns there were. No task overlaps
    /// itself.
    #[track_caller]
    pub fn crowding(&self) -> (usize, usize) {
        let log = self.read("../log");
        let mut running = std::collections::BTreeSet::new();
        let mut most = 0;
        for (sign, task) in log.lines().map(|line| line.split_at(1)) {
            assert!(if sign == "+" { running.insert(task) } else { running.remove(task) }, "{log}");
            most = most.max(running.len());
        }
        (most, log.matches('+').count())
    }

    /// What each branch of moai-loop's adds to main.
    pub fn branches(&self, repo: &str) -> String {
        let each = "git diff --name-only main...$b | xargs";
        self.sh(&format!("cd {repo}; for b in $(git branch --format='%(refname)' -l 'moai-loop/*'); do {each}; done"))
    }
}

pub fn dispatch_line(flags: &str) -> String {
    format!("dispatch --agent-command agent --max-iterations 1 {flags}")
}
