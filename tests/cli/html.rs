//! `report --html`, in headless Chromium. The screenshots are left in `target/tmp`.

use crate::ci_output::HOSTILE;
use crate::support::Project;

/// Where there is no network at all.
fn browse(project: &Project, flags: &str) -> String {
    project.sh(&format!("unshare --user --map-root-user --net chromium --no-sandbox --disable-gpu --window-size=1000,2400 {flags} file://$PWD/../page.html"))
}

#[test]
fn a_loops_page_has_its_whole_story_in_light_and_dark() {
    let project = project!("pytest", "ty", "ruff", "chromium").fixture("python-faulty").committed();
    project.write("tests/test_hostile.py", HOSTILE);
    let script = r#"case $N in
        1) echo 'TAX_PERCENT = 20' >> src/shop/prices.py;;
        2) printf 'import os\n\n\ndef spare():\n    return 1\n' > src/shop/spare.py; echo '# ruff' > ruff.toml;;
        esac
        echo '{"type": "result", "result": "Tried <b>it</b>.", "total_cost_usd": 0.25, "usage": {"input_tokens": 900}}'"#;
    project.agent("claude", script);
    project.run("run 'Mend the shop' --agent claude --auto-fix --max-iterations 2").exits(4);
    project.run("report --html ../page.html").exits(0).says("for loop ralph-mend-the-shop");

    let page = browse(&project, "--dump-dom");
    let parts = [
        "<title>project: stopped</title>",
        "aria-label=\"Coverage by iteration\"",
        "<span class=\"added\">+TAX_PERCENT = 20</span>",
        "<span class=\"marked\"><i>9</i>",
        "id=\"uncovered\"",
        "Auto-fixed src/shop/spare.py",
        "Tried &lt;b&gt;it&lt;/b&gt;.",
        "$0.5000",
    ];
    parts.iter().for_each(|part| assert!(page.contains(part), "{part} is not in\n{page}"));
    let [light, dark] = [("light", 1), ("dark", 0)].map(|(name, scheme)| {
        let file = format!("{}/report-{name}.png", env!("CARGO_TARGET_TMPDIR"));
        browse(
            &project,
            &format!("--blink-settings=preferredColorScheme={scheme} --screenshot={file}"),
        );
        std::fs::read(file).unwrap()
    });
    assert_ne!(light, dark);
    assert!(!page.contains("outdated"));
    project.append("src/shop/cart.py", "# later\n");
    project.run("report --html ../page.html").exits(0);
    assert!(project.read("../page.html").contains("Files have changed since"));
}

#[test]
fn with_no_loop_the_page_is_of_a_check() {
    let project = project!().gated_by_a_file().trusted();
    project.run("report --html out/page.html").exits(0).says("for a check");
    assert!(project.read("out/page.html").contains("test -f done") && !project.has(".moai"));
}
