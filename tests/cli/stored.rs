//! Loops that the first release stored. `scripts/record-stores` recorded each of them half done.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;
use serde_json::Value;

use crate::support::{Project, REPOSITORY};

const STOP: &str = "hook stop --client claude";
const CONVERSATION: &str = r#"{"session_id": "one"}"#;

impl Project {
    /// Unpacks a recording from `fixtures/stored-v1`.
    fn recorded(self, name: &str) -> Self {
        let recording =
            fs::read_to_string(format!("{REPOSITORY}/fixtures/stored-v1/{name}.txt")).unwrap();
        let header = Regex::new(r"^-- (.+) \((\d+) bytes\) --\n").unwrap();
        let mut files = Vec::new();
        let mut rest = recording.as_str();
        while let Some(found) = header.captures(rest) {
            let start = found[0].len();
            let end = start + found[2].parse::<usize>().unwrap();
            let text = rest[start..end].replace("@TOP@", self.outside.to_str().unwrap());
            files.push((format!("../{}", &found[1]), text));
            rest = &rest[end + 1..];
        }
        assert_eq!(rest, "");

        for (path, history) in files.iter().filter(|(path, _)| path.ends_with("/.git")) {
            self.write("../history", history);
            self.sh(&format!(
                "mkdir -p {path} && cd {path}/.. && git init -qb main && git fast-import --quiet < {}/history && git reset -q",
                self.outside.display()
            ));
        }
        for (_, link) in files.iter().filter(|(path, _)| path.ends_with(".moai-loop.json")) {
            let link: Value = serde_json::from_str(link).unwrap();
            let worktree = &link["worktree"];
            self.sh(&format!(
                "git -C {} worktree add -q {} {}",
                link["home"], worktree["checkout"], worktree["branch"]
            ));
        }
        let seen_at = Regex::new(r#""seen_at": "\d{4}"#).unwrap();
        for (path, text) in files.iter().filter(|(path, _)| !path.ends_with("/.git")) {
            // Unpacking is no edit of the user's, so the driver was last seen after it.
            self.write(path, &*seen_at.replace(text, r#""seen_at": "2400"#));
        }
        let data = self.outside.join("data");
        self.var("XDG_DATA_HOME", data)
    }

    fn stored_state(&self, repository: &str) -> Value {
        serde_json::from_str(&self.sh(&format!("cat {repository}/.moai/ralph/loops/*/state.json")))
            .unwrap()
    }
}

/// Every value in a JSON document, with the path that leads to it.
fn leaves(value: &Value, path: &str) -> BTreeSet<String> {
    match value {
        Value::Object(members) if !members.is_empty() => members
            .iter()
            .flat_map(|(key, member)| leaves(member, &format!("{path}.{key}")))
            .collect(),
        Value::Array(items) if items.iter().any(Value::is_object) => items
            .iter()
            .enumerate()
            .flat_map(|(index, item)| leaves(item, &format!("{path}[{index}]")))
            .collect(),
        leaf => [format!("{path} = {leaf}")].into(),
    }
}

#[test]
fn each_state_is_written_back_as_it_was_read() {
    let recordings = [
        ("hooked", "."),
        ("driven", "."),
        ("planned", "."),
        ("worktree", "."),
        ("dispatched", "api"),
    ];
    let settable =
        Regex::new(r"own_tools\.\w+\.(server|command|spare|extensions|options|settings)").unwrap();
    for (name, repository) in recordings {
        let project = project!().recorded(name);
        let before = leaves(&project.stored_state(repository), "");
        project
            .run(&format!("-C {repository} rebuild-registry"))
            .exits(0)
            .says("1 active loop")
            .omits("damaged");
        let after = leaves(&project.stored_state(repository), "");
        // The first release also wrote the fields that only a built-in tool can have.
        let lost = before
            .difference(&after)
            .filter(|leaf| !leaf.contains("own_tools") || settable.is_match(leaf));
        assert_eq!(lost.collect::<Vec<_>>(), Vec::<&String>::new(), "{name}");
    }
}

#[test]
fn a_hooked_loop_goes_on_and_keeps_its_baseline() {
    let project = project!("javascript").recorded("hooked");
    project.run("status").exits(0).says("Iteration: 2/10").says("1/2 passing");
    project.run("report --html ../report.html").exits(0);
    project.run("restore 1").exits(0);
    assert!(project.read("add.js").contains("a - b"));

    project.replace("test/add.test.js", "test('adds'", "test.skip('adds'");
    project.feed(STOP, CONVERSATION).field("/reason").says("Iteration 3/10").says("now skipped");
    project.change("test/add.test.js: test.skip => test ;; add.js: a - b => a + b");
    project
        .feed(STOP, CONVERSATION)
        .field("/systemMessage")
        .says("Ralph Loop: COMPLETE")
        .says("Fixed 1 failing test");
}

#[test]
fn a_driven_loop_resumes_with_its_agent_and_its_hats() {
    let project = project!().recorded("driven");
    project.run("status").exits(0).says("paused").says("1 turn by custom");
    project.run("restore 0").exits(0);
    assert_eq!(project.read("work.sh"), "first\n");
    project.run("restore saved-1").exits(0);

    project.write(
        "../agent",
        "cat >> ../prompts; [ -f done ] || ralph emit review.done; touch done; echo LOOP_COMPLETE",
    );
    project.run("resume").exits(0).says("Ralph Loop: COMPLETE");
    assert!(project.read("../prompts").contains("`build.done` was refused"));
    assert_eq!(project.sh("git show HEAD:work.sh"), "second\n");
}

#[test]
fn a_planned_loop_keeps_its_tasks_and_its_parked_work() {
    let project = project!().recorded("planned");
    project
        .run("status")
        .exits(0)
        .says("1 of 3 tasks done")
        .says("Parked: Two")
        .says("Remains: Three");
    project.run("restore 0").exits(0);
    assert_eq!(project.read("work.sh"), "first\n");
    project.run("restore saved-1").exits(0);

    project.write("work.sh", "three\n");
    project.run("run --message '<promise>DONE</promise>'").exits(4).says("2 of 3 tasks done");
    assert_eq!(project.sh("git log --format=%s"), "Three\nOne\nstart\n");
    assert_eq!(project.read(".moai/ralph/parked/planned/1/files/work.sh"), "two\n");
}

#[test]
fn a_worktree_loop_goes_on_in_its_worktree() {
    let project = project!().recorded("worktree");
    let worktree = project.run("status --format json").json()["loop"]["worktree"]["path"]
        .as_str()
        .unwrap()
        .to_owned();
    let work = format!("{worktree}/work.sh");
    project.run("restore 1").exits(0);
    assert_eq!(project.read(&work), "first\n");
    project.run("restore 2").exits(0);

    project.write(&format!("{worktree}/done"), "");
    project.run("run --loop-id worktree").exits(0).says("Ralph Loop: COMPLETE");
    assert_eq!(project.sh("git show moai-loop/worktree:work.sh; cat work.sh"), "second\nfirst\n");
}

#[test]
fn a_dispatched_task_goes_on_in_the_same_loop() {
    let project = project!().recorded("dispatched");
    let id = project.stored_state("api")["id"].as_str().unwrap().to_owned();
    project.run(&format!("-C api restore 0 --loop-id {id}")).exits(0).says("Restored: work.sh");
    project.run(&format!("-C api restore saved-1 --loop-id {id}")).exits(0);

    project
        .run(r#"dispatch --agent-command 'touch done; echo "<promise>DONE</promise>"'"#)
        .exits(0);
    assert!(project.read(".ralph/fix_plan.md").contains("[x]"));
    assert_eq!(project.sh(&format!("git -C api show moai-loop/{id}:work.sh")), "second\n");
}
