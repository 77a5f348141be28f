//! What ralph-orchestrator's presets lean on: `ralph tools`, waves and lifecycle hooks.

use crate::support::Project;

fn configured(yaml: &str) -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.write("done", "");
    project.write("ralph.yml", yaml);
    project.committed()
}

#[test]
fn an_open_task_holds_the_loop_and_a_memory_reaches_the_next_turn() {
    let project =
        configured("cli: {backend: claude}\nevent_loop: {completion_promise: LOOP_COMPLETE}\n");
    let script = "echo $N > work.txt
        ID=$(ralph tools task ensure Parser --key parser --format quiet)
        if [ $N = 1 ]; then ralph tools memory add 'Tests need a DB' -t fix; else ralph tools task close $ID; fi
        echo LOOP_COMPLETE";
    project.drive("Build", script).exits(0).says("Iterations: 2");
    project.prompt(2).says("Parser").says("Tests need a DB").omits("no promise was heard");
    project.run("tools memory search db").exits(0).says("Tests need a DB");
    project.run("tools task close nothing").exits(2);
    project.run("run Build --dry-run --agent-command 'ralph emit x'").exits(0);
}

#[test]
fn a_waves_agents_work_at_once_and_their_results_come_together() {
    let project = configured(
        "event_loop: {starting_event: review.start}
hats:
  splitter: {triggers: [review.start], publishes: [review.file]}
  reviewer: {triggers: [review.file], publishes: [review.result], concurrency: 2}
  gatherer: {triggers: [review.result], aggregate: {mode: wait_for_all, timeout: 60}}
",
    );
    let script = "case $N in
        1) ralph wave emit review.file --payloads a.rs b.rs;;
        2) touch ../at.$RALPH_WAVE_INDEX
           until [ -f ../at.0 -a -f ../at.1 ]; do sleep 0.05; done
           if [ $RALPH_WAVE_INDEX = 0 ]; then ralph emit review.result 'a.rs is fine'; else exit 1; fi;;
        3) touch review.md; echo LOOP_COMPLETE;;
        esac";
    project.drive("Review", script).exits(0).says("Iterations: 3");
    project.prompt(3).says("a.rs is fine").says("The agent for \"b.rs\"");
}

#[rstest::rstest]
#[case("pre.loop.complete", "block", 4, true)]
#[case("pre.loop.complete", "warn", 0, true)]
#[case("pre.loop.start", "block", 4, false)]
#[case("pre.loop.complete", "blokc", 2, false)]
#[case("pre.loop.compleet", "block", 2, false)]
fn a_failing_hook_does_what_on_error_says(
    #[case] event: &str,
    #[case] on_error: &str,
    #[case] code: i32,
    #[case] has_worked: bool,
) {
    let hook = format!("{{name: audit, command: ['false'], on_error: {on_error}}}");
    let project = configured(&format!("hooks: {{enabled: true, events: {{{event}: [{hook}]}}}}\n"));
    project.drive("Build --max-iterations 1", "touch work; echo LOOP_COMPLETE").exits(code);
    assert_eq!(project.has("work"), has_worked);
}
