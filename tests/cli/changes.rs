//! A change to any of the project's files is a change: pages and data too.

const CONVERSATION: &str = r#"{"session_id": "one"}"#;

#[test]
fn an_agent_that_writes_only_pages_has_not_stalled() {
    let project = project!().gated_by_a_file().committed();
    let script = "set -- html json yaml md done; shift $((N - 1)); echo $N > page.$1; [ $1 != done ] || touch done";
    project.drive("", script).exits(0).says("Iterations: 5");
    project.prompt(3).says("changed page.json");
}

#[test]
fn what_a_gate_writes_on_each_run_does_not_hide_a_stall() {
    let project = project!().gated_by_a_file();
    project.replace("ralph.yaml", "test -f done", "'date +%N > report.json; false'");
    project.committed().drive("", "true").exits(4).says("Stalled").says("Iterations: 3");
}

#[test]
fn the_always_hook_judges_a_turn_that_changed_only_a_template() {
    let project = project!().gated_by_a_file().var("MOAI_LOOP_DAEMON", "0");
    project.change("ralph.yaml: test -f done => grep -q name page.html ;; page.html = {name}");
    let project = project.committed().trusted();
    project.feed("hook prompt --client claude --always", CONVERSATION).exits(0);
    project.write("page.html", "{nmae}");
    project
        .feed("hook stop --client claude --always", CONVERSATION)
        .field("/decision")
        .says("block");
}

#[test]
fn an_error_that_a_data_file_causes_is_new_since_the_base() {
    let project = project!();
    let checker = "grep -q 80 settings.json || { echo app.sh:1: error: wrong port; exit 1; }";
    project.write(
        "ralph.yaml",
        format!("ralph:\n  checkers:\n    port:\n      command: '{checker}'\n"),
    );
    project.change("app.sh = true ;; settings.json = 80");
    let project = project.committed();
    project.write("settings.json", "\"eighty\"");
    project.run("check --only errors --since HEAD").exits(1).says("wrong port");
}

#[test]
fn a_page_that_is_edited_during_a_measurement_is_measured_again() {
    let project = project!();
    project.write("page.html", "good");
    let gate = "grep -q good page.html && echo bad > page.html";
    project
        .run(&format!("check --only completion --completion '{gate}'"))
        .exits(1)
        .warns("made again");
}
