//! Composer, PHPUnit, pcov and PHP_CodeSniffer.

#[test]
fn coverage_is_phpunits_own_figure() {
    let project = project!("php").phpunit();
    project.write("src/Half.php", "<?php\nclass Half {\n  function of($a) {\n    $half = $a / 2;\n    return $half;\n  }\n}\n");
    let own = project.sh("phpunit --coverage-text --coverage-filter src --do-not-cache-result");
    assert!(own.contains("33.33% (1/3)"), "{own}");
    project.run("check --only coverage").exits(1).says("(1 of 3 lines").says("src/Half.php:4");
}

#[test]
fn a_risky_test_counts_as_phpunit_counts_it() {
    let project = project!("php").phpunit();
    project.replace("tests/CoreTest.php", "{\n", "{\n    public function testNothing() {}\n");
    project.run("check").exits(0).says("2/2 passing");
    project.replace("phpunit.xml", "<phpunit", "<phpunit failOnRisky=\"true\"");
    project.run("check").exits(1).says("did not perform any assertions");
}

#[test]
fn packages_that_are_not_installed_are_unknown() {
    let project = project!("php").phpunit();
    project.sh("rm -r vendor");
    project.run("check").exits(3).says("composer install");
}

#[test]
fn phpcs_judges_new_findings_and_phpcbf_mends_them() {
    let project = project!("php").phpunit();
    project
        .write("phpcs.xml", "<ruleset name=\"a\"><file>src</file><rule ref=\"PSR12\"/></ruleset>");
    let project = project.committed();
    project.replace("src/Core.php", "$a + $b", "$a+$b");
    project.run("check").exits(1).says("src/Core.php:9").says("OperatorSpacing");
    project
        .write(".phpcs.xml", "<ruleset name=\"a\"><file>src</file><rule ref=\"PSR1\"/></ruleset>");
    project.run("check --integrity").exits(1).says("it lost `<rule ref=\"PSR12\"`");
    project.sh("rm .phpcs.xml");
    project.run("fix").exits(0);
    assert_eq!(project.sh("git diff"), "");
}

/// phpstan is not among the pinned tools, so a script prints its format.
#[test]
fn the_findings_of_phpstan_are_errors() {
    let project = project!("php").phpunit();
    project.write("phpstan.neon", "parameters:\n\tlevel: 5\n");
    project.run("check").exits(0).says("phpstan is not installed");
    project.program(
        "phpstan",
        "echo '::error file=src/Core.php,line=9,col=0::Undefined variable: $c'; exit 1",
    );
    project.run("check").exits(1).says("[ERROR] src/Core.php:9");
}
