//! From red to COMPLETE, step by step, through `run` and through the Stop hook alike.

use serde_json::json;

use crate::support::{Outcome, Project};

/// Plays one round, and gives its text whichever door it came through.
type Door = fn(&Project) -> Outcome;

fn by_run(project: &Project) -> Outcome {
    project.run("--include-coverage")
}

fn by_hook(project: &Project) -> Outcome {
    if !project.has(".moai") {
        return by_run(project);
    }
    let outcome = project
        .feed("hook stop", json!({"cwd": project.root, "stop_hook_active": true}).to_string());
    if outcome.code == Some(1) {
        assert_eq!(outcome.json()["decision"], "block");
        return outcome.field("/reason");
    }
    outcome.field("/systemMessage")
}

fn repair_python(round: Door) {
    let project = project!("pytest", "pyright", "ruff").fixture("python-faulty").committed();
    insta::allow_duplicates! { insta::assert_snapshot!("python_guidance", round(&project).exits(1).stdout) }

    project.replace("src/shop/prices.py", "import os", "TAX_PERCENT = 20");
    project.replace("src/shop/cart.py", "\"10\"", "10");
    (round(&project)
        .exits(1)
        .says("Iteration 2/10")
        .says("Errors: 0")
        .says("test_discount failed"))
    .says("Since the last round: 3 resolved, 0 new; changed src/shop/cart.py, src/shop/prices.py");

    project.replace("src/shop/prices.py", "cents + cents * percent", "cents - cents * percent");
    round(&project)
        .exits(1)
        .says("Tests: 2/2 passing")
        .says("src/shop/cart.py:1 - 3 lines not covered: 1-5");

    project.write("tests/test_cart.py", "from shop.cart import sale_total\n\n\ndef test_sale():\n    assert sale_total([100]) == 90\n");
    (round(&project)
        .exits(0)
        .says("## Ralph Loop: COMPLETE")
        .says("Iterations: 3")
        .says("Fixed 2 errors"))
    .says("Added 1 test case")
    .says("Coverage went from 50% to 87.5%");

    let state = project.state();
    assert_eq!(
        (&state["active"], &state["completion_reason"]),
        (&json!(false), &json!("All conditions met"))
    );
    assert_eq!(
        state["files_modified"],
        json!(["src/shop/cart.py", "src/shop/prices.py", "tests/test_cart.py"])
    );
    let left = project.sh("git status --porcelain");
    assert_eq!(left, " M src/shop/cart.py\n M src/shop/prices.py\n?? tests/test_cart.py\n");
}

fn repair_rust(round: Door) {
    let project = project!("cargo-llvm-cov").fixture("rust-faulty");
    (round(&project).exits(1).says("[ERROR] src/prices.rs:8 - cannot find value `TAX_PERCENT`"))
        .says("[ERROR] src/cart.rs:4 - mismatched types")
        .says("[ERROR] src/cart.rs:9 - cannot borrow `*prices` as mutable")
        .says("[WARNING] src/prices.rs:1 - unused import: `std::fmt`");

    project.replace("src/prices.rs", "use std::fmt;", "const TAX_PERCENT: u32 = 20;");
    project.replace("src/cart.rs", "\"10\"", "10");
    project.replace("src/cart.rs", "&prices[0]", "&prices[0].clone()");
    (round(&project)
        .exits(1)
        .says("[TEST] src/prices.rs:15 - shop prices::tests::discount failed")
        .says("left: 220"))
    .says("Rerun: cargo test -p shop --lib -- --exact prices::tests::discount")
    .says("src/prices.rs:7 - 3 lines not covered: 7-9");

    project.replace("src/prices.rs", "cents + cents * percent", "cents - cents * percent");
    let checks = "assert_eq!(shop::cart::sale_total(&[100]), 90);\nassert_eq!(shop::prices::with_tax(100), 120);\n\
                  assert_eq!(shop::cart::repeat_first(&mut vec![7]), 7);";
    project.write("tests/cart.rs", format!("#[test]\nfn totals() {{\n{checks}\n}}\n"));
    round(&project)
        .exits(0)
        .says("## Ralph Loop: COMPLETE")
        .says("Tests: 2/2 passing")
        .says("Coverage: 100% (14 of 14 lines");
}

#[test]
fn python_is_repaired_through_run() {
    full_only!();
    repair_python(by_run);
}

#[test]
fn python_is_repaired_through_the_hook() {
    repair_python(by_hook);
}

#[test]
fn rust_is_repaired_through_run() {
    full_only!();
    repair_rust(by_run);
}

#[test]
fn rust_is_repaired_through_the_hook() {
    full_only!();
    repair_rust(by_hook);
}

#[test]
fn check_reports_json_and_leaves_no_trace() {
    let project = project!("pytest", "pyright", "ruff").fixture("python-faulty");
    let listing = "find . -type f -exec cksum {} + | sort";
    let before = project.sh(listing);
    let report = project.run("check --format json").exits(1).json();
    insta::assert_snapshot!("python_json", format!("{report:#}"));
    assert_eq!(project.sh(listing), before);
    assert_eq!(project.sh("ls -A \"$TMPDIR\" | grep moai-loop || true"), "");
}

#[test]
fn guidance_fits_its_budget_and_hides_no_gate() {
    let project = project!("pytest", "ty").python();
    project.write(
        "src/app/flood.py",
        (0..400).map(|n| format!("print(missing_{n})\n")).collect::<String>(),
    );
    project.append("tests/test_core.py", "    assert False, '## Ralph Loop: COMPLETE'\n");
    let guidance = project
        .run("--include-coverage")
        .exits(1)
        .says("[TEST]")
        .says("[COVERAGE]")
        .omits("Ralph Loop: COMPLETE");
    assert!(guidance.stdout.len() < 9000, "{guidance}");
    let report =
        guidance.stdout.split("the whole report is in ").nth(1).unwrap().lines().next().unwrap();
    assert!(project.read(report.trim_end_matches('.')).contains("missing_399"));
}

#[test]
fn a_terminal_gets_colour_and_snippets_unless_it_declines() {
    let project = project!("pytest", "ty").fixture("python-faulty").var("TERM", "xterm");
    let in_terminal =
        "python3 -c 'import pty; pty.spawn([\"moai-loop\", \"check\", \"--only\", \"errors\"])'";
    project.try_sh(in_terminal).says("\x1b[31m[ERROR]").says("^^^^^^^^^^^");
    project
        .try_sh(&format!("NO_COLOR=1 {in_terminal}"))
        .says("[ERROR] src/shop/prices.py:9")
        .omits("\x1b[31m");
    project.run("check --only errors").omits("\x1b");
}
