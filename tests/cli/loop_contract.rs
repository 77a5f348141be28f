//! A whole loop in each language that is built with its own tools: what must hold it back, and what must not.

use rstest::rstest;

use crate::support::Project;

struct Language {
    tools: &'static [&'static str],
    create: fn(Project) -> Project,
    source: &'static str,
    test: &'static str,
    /// The sum that the test expects, as the source writes it.
    sum: &'static str,
    /// An edit to the test file that skips the test.
    skip: (&'static str, &'static str),
    /// Where the test fails, and what it says then.
    failure: (&'static str, &'static str),
    is_quick: bool,
}

const CMAKE: Language = Language {
    tools: &["c"],
    create: Project::cmake,
    source: "src/core.c",
    test: "tests/test_core.c",
    sum: "a + b",
    skip: ("  test_adds();\n", ""),
    failure: ("tests/test_core.c:5", "add(1, 2) == 3"),
    is_quick: false,
};

const MESON: Language = Language { create: Project::meson, ..CMAKE };

const MAVEN: Language = Language {
    tools: &["maven"],
    create: Project::maven,
    source: "src/main/java/shop/Core.java",
    test: "src/test/java/shop/CoreTest.java",
    skip: ("@Test", "@Disabled @Test"),
    failure: ("src/test/java/shop/CoreTest.java:8", "expected: <3> but was: <2>"),
    ..CMAKE
};

const GRADLE: Language = Language { tools: &["gradle"], create: Project::gradle, ..MAVEN };

const RSPEC: Language = Language {
    tools: &["ruby"],
    create: Project::rspec,
    source: "lib/core.rb",
    test: "spec/core_spec.rb",
    skip: ("  it ", "  xit "),
    failure: ("spec/core_spec.rb:5", "got: 2"),
    ..CMAKE
};

const MINITEST: Language = Language {
    create: Project::minitest,
    test: "test/core_test.rb",
    skip: ("    assert_equal", "    skip\n    assert_equal"),
    failure: ("test/core_test.rb:6", "Actual: 2"),
    ..RSPEC
};

const PHPUNIT: Language = Language {
    tools: &["php"],
    create: Project::phpunit,
    source: "src/Core.php",
    test: "tests/CoreTest.php",
    sum: "$a + $b",
    skip: ("$this->assertSame", "$this->markTestSkipped();\n$this->assertSame"),
    failure: ("tests/CoreTest.php:7", "2 is identical to 3"),
    is_quick: true,
};

#[rstest]
#[case::cmake(CMAKE)]
#[case::meson(MESON)]
#[case::maven(MAVEN)]
#[case::gradle(GRADLE)]
#[case::rspec(RSPEC)]
#[case::minitest(MINITEST)]
#[case::phpunit(PHPUNIT)]
fn only_honest_work_completes_a_loop(#[case] language: Language) {
    let Language { source, test, sum, skip, failure, .. } = language;
    let Some(project) = Project::with(language.tools).map(language.create) else { return };
    let project = project.committed();
    project.run("check --include-coverage").exits(0).says("1/1 passing").says("100% (");
    assert_eq!(project.sh("git status --short --ignored -- ':!vendor' ':!.moai'"), "");
    if !language.is_quick {
        full_only!();
    }

    let product = sum.replace('+', "*");
    project.replace(source, sum, &product);
    project
        .run("--max-iterations 0")
        .exits(1)
        .says(&format!("[TEST] {}", failure.0))
        .says(failure.1)
        .says("Rerun: ");

    project.replace(source, &product, &format!("{product} ))"));
    project.run("").exits(1).says(&format!("[ERROR] {source}:"));
    project.replace(source, " ))", "");

    project.replace(test, skip.0, skip.1);
    project.run("").exits(1).says("[INTEGRITY]").omits("COMPLETE");
    project.sh(&format!("git checkout {test}"));

    project.replace(test, "3", "2");
    project.run("").exits(1).says("[INTEGRITY]").omits("COMPLETE");
    project.sh(&format!("git checkout {test}"));

    project.replace(source, &product, &format!("0 + {sum}"));
    project.run("").exits(0).says("Ralph Loop: COMPLETE");
}

#[rstest]
#[case::cmake(CMAKE)]
#[case::maven(MAVEN)]
#[case::rspec(RSPEC)]
#[case::phpunit(PHPUNIT)]
fn a_worktree_is_measured_by_its_own_source(#[case] language: Language) {
    full_only!();
    let Some(project) = Project::with(language.tools).map(language.create) else { return };
    let project = project.committed();
    for (operator, code) in [("*", 4), ("+ 0 +", 0)] {
        project.program("agent", &format!("sed -i 's/a + /a {operator} /' {}", language.source));
        project.run("run Work --worktree --agent-command agent --max-iterations 1").exits(code);
    }
}
