//! Maven, Gradle and JaCoCo.

use crate::support::Project;

const UNTESTED: &str = "package shop;\n\ninterface Half {\n  static int of(int a) {\n    int half = a / 2;\n    return half;\n  }\n}\n";

/// `cart` has a test that needs `core`.
fn write_cart(project: &Project) {
    project.sh("mkdir core && mv src core/");
    let test =
        project.read("core/src/test/java/shop/CoreTest.java").replace("CoreTest", "CartTest");
    project.write("cart/src/test/java/shop/CartTest.java", test);
}

fn two_maven_modules(project: Project) -> Project {
    let project = project.maven();
    write_cart(&project);
    project.replace("pom.xml", "<properties>", "<packaging>pom</packaging><modules><module>core</module><module>cart</module></modules><properties>");
    let pom = |name: &str, rest: &str| {
        format!(
            "<project><modelVersion>4.0.0</modelVersion><artifactId>{name}</artifactId>\
             <parent><groupId>shop</groupId><artifactId>app</artifactId><version>1</version></parent>{rest}</project>"
        )
    };
    project.write("core/pom.xml", pom("core", ""));
    let needs_core = "<dependencies><dependency><groupId>shop</groupId><artifactId>core</artifactId><version>1</version></dependency></dependencies>";
    project.write("cart/pom.xml", pom("cart", needs_core));
    project
}

#[test]
fn every_maven_module_is_tested_and_a_skipped_one_is_no_pass() {
    let project = two_maven_modules(project!("maven")).committed();
    project.write("core/src/main/java/shop/Half.java", UNTESTED);
    project.write(
        "cart/target/surefire-reports/TEST-old.xml",
        "<testsuite><testcase name='old'/></testsuite>",
    );
    project
        .run("check --only tests,coverage")
        .exits(1)
        .says("2/2 passing")
        .says("(1 of 3 lines")
        .says("Half.java:5");

    project.replace("cart/src/test/java/shop/CartTest.java", "3", "4");
    let report = project.run("check --only tests --format json").exits(1).json();
    let rerun = report["findings"][0]["rerun"].as_str().unwrap();
    assert!(project.try_sh(rerun).exits(1).stdout.contains("Tests run: 1, Failures: 1"));

    project.replace(
        "cart/pom.xml",
        "<dependencies>",
        "<properties><skipTests>true</skipTests></properties><dependencies>",
    );
    project.run("check --only tests").exits(1).says("ran none of the tests of the module cart");
}

#[test]
fn a_dependency_that_cannot_be_had_is_unknown_and_a_wrapper_comes_first() {
    let project = project!("maven").maven();
    project.replace("pom.xml", "<version>debian", "<version>0.0");
    project.run("check").exits(3).says("maven cannot build");
    project.replace("pom.xml", "<version>0.0", "<version>debian");
    project.write("mvnw", "touch $HOME/wrapped; exec mvn \"$@\"\n");
    project.run("check --only errors").exits(0);
    assert!(project.has("../home/wrapped"));
}

#[test]
fn a_compile_error_counts_though_the_build_is_set_to_go_on() {
    let project = project!("maven").maven();
    project.replace(
        "pom.xml",
        "<properties>",
        "<properties><maven.compiler.failOnError>false</maven.compiler.failOnError>",
    );
    project.append("src/main/java/shop/Core.java", "class Wrong { int a = \"text\"; }\n");
    project.run("check --only errors").exits(1).says("incompatible types");
}

#[test]
fn an_exit_in_a_test_is_seen_after_any_amount_of_output() {
    let project = project!("gradle").gradle();
    project.append("build.gradle", "40.times { println(('x' * 999 + '\\n') * 1000) }\n");
    let test = "src/test/java/shop/CoreTest.java";
    project.write(
        &test.replace("Core", "Exit"),
        project
            .read(test)
            .replace("CoreTest", "ExitTest")
            .replace("    Assertions", "    System.exit(0);\n    Assertions"),
    );
    let outcome = project.run("check --only tests");
    assert!(matches!(outcome.code, Some(1 | 3)), "{outcome}");
}

#[test]
fn a_resource_that_was_deleted_does_not_stay_in_the_build() {
    let project = project!("maven").maven();
    project.write("src/main/resources/rates.txt", "20\n");
    project.replace(
        "src/test/java/shop/CoreTest.java",
        "    Assertions",
        "    Core.class.getResource(\"/rates.txt\").toString();\n    Assertions",
    );
    project.run("check --only tests").exits(0);
    project.sh("rm src/main/resources/rates.txt");
    project.run("check --only tests").exits(1).says("NullPointerException");
}

#[test]
fn every_gradle_project_is_tested_afresh_and_a_disabled_task_is_no_pass() {
    let project = project!("gradle").gradle();
    write_cart(&project);
    let shared =
        project.read("build.gradle").replace("plugins { id 'java' }", "apply plugin: 'java'");
    project.write("build.gradle", format!("subprojects {{\n{shared}}}\nproject(':cart').dependencies.add('implementation', project(':core'))\n"));
    project.append("settings.gradle", "include 'core', 'cart'\n");
    project.write("core/src/main/java/shop/Half.java", UNTESTED);
    project.run("check --only tests,coverage").exits(1).says("2/2 passing").says("(1 of 3 lines");
    project.run("check --only tests").exits(0).says("2/2 passing");
    assert!(!project.has("core/build") && !project.has(".gradle"));

    project.append("build.gradle", "project(':cart').test.enabled = false\n");
    project.run("check --only tests").exits(1).says("ran none of the tests of the module cart");
    project.write("gradle.properties", "org.gradle.logging.level=quiet\n");
    project.run("check --only tests").exits(1).says("ran none of the tests of the module cart");
    project.write("build.gradle", format!("project(':core') {{\n{shared}}}\n"));
    project.run("check --only tests").exits(1).says("ran none of the tests of the module cart");
    project.write("gradlew", "gradle \"$@\" >/dev/null\n");
    project.run("check --only tests").exits(3).says("gradle lists no module");
}

#[test]
fn a_project_with_the_jacoco_plugin_gets_that_plugins_figure() {
    let project = project!("gradle").gradle();
    project.write("src/main/java/shop/Half.java", UNTESTED);
    let repository = crate::support::tools().join("maven/repository");
    let jars = |patterns: &str| {
        format!("fileTree(dir: '{}', includes: [{patterns}])", repository.display())
    };
    let build = format!(
        "apply plugin: 'jacoco'\ndependencies {{\n  jacocoAgent {}\n  jacocoAnt {}\n}}\njacocoTestReport.reports.csv.required = true\n",
        jars("'org/jacoco/*.agent/debian/*-debian.jar'"),
        jars("'org/jacoco/*/debian/*-debian.jar', 'org/ow2/asm/asm*/debian/*.jar'")
    );
    project.append("build.gradle", &build);
    project.run("check --only coverage").exits(1).says("(1 of 3 lines");
    let own = project.sh("gradle -q test jacocoTestReport && awk -F, '{m += $8; c += $9} END {print c, c + m}' build/reports/jacoco/test/*.csv");
    assert_eq!(own.trim(), "1 3");
}
