//! `--help`, completions, and `--watch`: what a person at a terminal meets.

use crate::support::{Outcome, Project, eventually};

fn has_examples(project: &Project, command: &str) -> usize {
    let help = project.run(&format!("{command} --help")).exits(0).says("Example").stdout;
    let listed =
        help.split_once("Commands:\n").map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
    let names = listed
        .lines()
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    1 + names
        .filter(|name| *name != "help")
        .map(|name| has_examples(project, &format!("{command} {name}")))
        .sum::<usize>()
}

#[test]
fn every_command_has_an_example() {
    assert!(has_examples(&project!(), "") > 30);
}

#[test]
fn bash_completes_a_flag() {
    let project = project!();
    let script = "source <(moai-loop completions bash); COMP_WORDS=(moai-loop run --max-it); COMP_CWORD=2
        $(complete -p moai-loop | sed 's/.*-F \\([^ ]*\\).*/\\1/') moai-loop --max-it run; echo $COMPREPLY";
    project.write("try.sh", script);
    assert_eq!(project.sh("bash try.sh"), "--max-iterations\n");
}

#[test]
fn each_save_is_a_round_until_the_gates_pass() {
    let project = project!().gated_by_a_file();
    project.replace("ralph.yaml", "test -f done", "test -f new/done.sh");
    let watcher =
        project.command("/bin/sh").args(["-c", "moai-loop run --watch > ../seen"]).spawn().unwrap();
    let shows = |text: &str| {
        eventually(text, || project.has("../seen") && project.read("../seen").contains(text))
    };
    shows("Iteration 1/1000");
    project.write("noise.log", "");
    project.write("new/work.sh", "");
    shows("Iteration 2/1000");
    project.write("new/done.sh", "");
    Outcome::of(watcher).exits(0);
    shows("COMPLETE\n\n### Final Status\n\n- Iterations: 2");
}
