//! A loop that nobody watches: limits, hangs, questions, and the person who comes back to it.

use serde_json::Value;

use crate::support::{Outcome, Project, eventually};

const DONE: &str = "echo '<promise>DONE</promise>'";

/// Its gate passes once `done` exists, and its notices go to a file.
fn project() -> Project {
    let project = Project::with(&[]).unwrap().gated_by_a_file();
    project.append("ralph.yaml", "  notify: cat >> $HOME/notices\n  agent: {backoff_seconds: 1}\n");
    project
}

fn notices(project: &Project) -> Vec<String> {
    let mut events = Vec::new();
    for line in project.read("../home/notices").lines() {
        let notice: Value = serde_json::from_str(line).unwrap();
        assert!(notice["loop_id"].is_string() && notice["message"].is_string(), "{notice}");
        events.push(notice["event"].as_str().unwrap().to_owned());
    }
    events
}

#[test]
fn a_limit_is_waited_out_at_no_cost_in_iterations() {
    let project = project();
    let script = "[ -f ../until ] || echo $(($(date +%s) + 2)) > ../until
        if [ $(date +%s) -ge $(cat ../until) ]; then touch done; exit; fi
        echo >> ../refused; echo \"Claude AI usage limit reached|$(cat ../until)\"; exit 1";
    project.drive("--max-iterations 1", script).exits(0);
    assert_eq!(project.read("../refused"), "\n");
    assert_eq!(notices(&project), ["waiting", "ended"]);
}

#[test]
fn a_fallback_works_while_the_main_agent_cannot_and_is_not_given_its_model() {
    let project = project();
    project.agent("spare", "echo \"[$MOAI_LOOP_MODEL]\" > done");
    let script = "echo $MOAI_LOOP_MODEL > ../model; echo 'Usage limit reached. Try again in 5 hours.'; exit 1";
    project.drive("--max-iterations 1 --model large --fallback spare", script).exits(0);
    assert_eq!([project.read("../model"), project.read("done")], ["large\n", "[]\n"]);
}

#[test]
fn a_question_waits_for_its_answer_and_guidance_reaches_the_next_turn() {
    let project = project();
    let script = "if [ $N = 1 ]; then echo '<question>Which port?</question>'; else touch done; fi";
    project.agent("agent", script);
    let running = project.spawn("run Serve --agent-command agent");
    eventually("the question", || project.has("../home/notices"));
    eventually("its status", || project.run("status").stdout.contains("Which port?"));
    project.run("steer 'Keep it small'").exits(0);
    project.run("answer 8080").exits(0);
    Outcome::of(running).exits(0);
    project.prompt(2).says("Which port?").says("8080").says("Keep it small");
    assert_eq!(notices(&project), ["question", "ended"]);
}

#[test]
fn other_tasks_go_on_while_one_waits_for_an_answer() {
    let project = project();
    project.write("done", "");
    project.write("plan.md", "- [ ] alpha\n- [ ] beta\n");
    let script = format!(
        "if [ $N = 1 ]; then echo '<question>Which port?</question>'; moai-loop answer 1; exit 0; fi
         echo $N > work.txt; {DONE}"
    );
    let outcome = project.drive("--plan plan.md", &script).exits(4).warns("is a person's to use");
    let place = |text| outcome.stdout.find(text).unwrap_or_else(|| panic!("{outcome}"));
    assert!(place("Which port?") < place("Done: beta (1 round"));
    project.run("answer 8080").exits(0);
    project.run("resume").exits(0);
    project.prompt(3).says("alpha").says("8080");
}

/// The agent of the long plan. `$T` is the task's number, and `once` is true the first time for each.
const UNRELIABLE_AGENT: &str = r#"
T=$(sed -n 's/^- \[ \] \[t\([0-9]*\)\].*/\1/p' $PROMPT | head -n 1)
once() { mkdir ../once.$T 2>/dev/null; }
case $T in
  7) touch broken; echo '<blocked>no key</blocked>'; exit;;
  13) if once; then sleep 600; fi;;
  19) if once; then echo "Claude AI usage limit reached|$(($(date +%s) + 2))"; exit 1; fi;;
  23) if once; then echo 'API Error: 529 Overloaded'; exit 1; fi;;
  29) touch half; echo '<question>Which port?</question>'; exit;;
  31) echo $N > pretence; sed -i 's/- \[ \]/- [x]/' plan.md; echo '<promise>DONE</promise>'; exit;;
  37) touch broken;;
  43 | 53) if once; then touch $T.txt ../kill-me; sleep 600; fi;;
esac
echo $T > $T.txt; echo '<promise>DONE</promise>'"#;

#[test]
fn sixty_tasks_end_with_exactly_the_honest_ones_ticked_and_committed() {
    full_only!();
    let project = project();
    project.replace("ralph.yaml", "test -f done", "test ! -f broken");
    for number in 1..=60 {
        let needs = if number == 8 { "  Depends on: t7\n" } else { "" };
        let task = format!("- [ ] [t{number}] Write it\n{needs}  Check: `test -s {number}.txt`\n");
        project.append("plan.md", &task);
    }
    let project = project.committed();
    project.agent("agent", UNRELIABLE_AGENT);
    let mut running =
        project.spawn("run --plan plan.md --agent-command agent --commit --turn-timeout 10");
    for _ in 0..2 {
        drop((running.stdout.take(), running.stderr.take()));
        eventually("a turn to kill", || project.has("../kill-me"));
        running.kill().unwrap();
        running.wait().unwrap();
        project.sh("rm ../kill-me");
        running = project.spawn("resume");
    }
    Outcome::of(running).exits(4).says("55 of 60 tasks done").says("Which port?");

    let open = project.sh(r"sed -n 's/^- \[ \] \[t\([0-9]*\).*/\1/p' plan.md | xargs");
    assert_eq!(open, "7 8 29 31 37\n");
    let each_commit = r"git clone -q . ../clone; cd ../clone; set -e
        for commit in $(git rev-list main); do
          git checkout -q $commit; test ! -f broken -a ! -f half -a ! -f pretence
          for n in $(sed -n 's/^- \[x\] \[t\([0-9]*\).*/\1/p' plan.md); do test -s $n.txt; done
          echo
        done";
    assert_eq!(project.sh(each_commit).len(), 56);
    let notices = notices(&project);
    let count = |event: &str| notices.iter().filter(|sent| *sent == event).count();
    assert_eq!(["parked", "question", "waiting", "ended"].map(count), [3, 1, 2, 1]);
}
