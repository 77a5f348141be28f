//! gopls, go vet and go test.

#[test]
fn a_module_goes_from_red_to_complete() {
    full_only!();
    let project = project!("gopls").go();
    project.write("cart/cart.go", "package cart\n\nimport \"example.com/app/core\"\n\nfunc Total() int {\n\treturn core.Add(1, \"2\")\n}\n");
    project.replace("core/core.go", "a + b", "a - b");
    (project
        .run("--include-coverage")
        .exits(1)
        .says("[ERROR] cart/cart.go:6")
        .says("(gopls IncompatibleAssign)"))
    .says("the tests do not build");
    project.replace("cart/cart.go", "\"2\"", "2");
    project
        .run("")
        .exits(1)
        .says("[TEST] core/core_test.go:7 - ./core TestAdd failed")
        .says("Rerun: go test -run '^TestAdd$' example.com/app/core");
    project.replace("core/core.go", "a - b", "a + b");
    project
        .run("")
        .exits(1)
        .says("50% (1 of 2 statements")
        .says("cart/cart.go:5 - 1 statement not covered: 5-7");
    project.write("cart/cart_test.go", "package cart\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n\tif Total() != 3 {\n\t\tt.Fail()\n\t}\n}\n");
    project.run("").exits(0).says("Ralph Loop: COMPLETE");
}

#[test]
fn a_run_that_proves_nothing_is_never_a_pass() {
    let table = [
        ("var _ = os.Args\nvar _ testing.T", "no tests were found"),
        ("func TestA(t *testing.T) { t.Skip(os.Args) }", "no test ran"),
        ("func TestA(t *testing.T) { os.Exit(0) }", "unexpected call to os.Exit(0)"),
        (
            "func TestMain(m *testing.M) { os.Exit(0) }\nfunc TestA(t *testing.T) {}",
            "no test ran: 1 skipped",
        ),
        (
            "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }\nfunc TestA(t *testing.T) { t.Fail() }",
            "TestA failed",
        ),
        (
            "func TestMain(m *testing.M) { m.Run(); os.Exit(1) }\nfunc TestA(t *testing.T) {}",
            "failed outside its tests",
        ),
        ("func TestA(t *testing.T) { nowhere(os.Args) }", "undefined: nowhere"),
    ];
    let project = project!("go").go();
    for (tests, cause) in crate::support::first(4, table) {
        project.write(
            "core/core_test.go",
            format!("package core\n\nimport (\n\"os\"\n\"testing\"\n)\n{tests}\n"),
        );
        project.run("check --only tests").exits(1).says(cause);
    }
}

#[test]
fn a_cached_result_is_not_believed() {
    let project = project!("go").go();
    project.write("core/outside_test.go", "package core\n\nimport (\n\"os/exec\"\n\"testing\"\n)\n\nfunc TestProgram(t *testing.T) {\nif exec.Command(\"helper\").Run() != nil {\nt.Fail()\n}\n}\n");
    project.program("helper", "exit 0");
    project.run("check --only tests").exits(0);
    project.program("helper", "exit 1");
    project.run("check --only tests").exits(1);
}

#[test]
fn a_module_that_go_cannot_load_is_unknown() {
    let project = project!("gopls").go();
    project.append("go.mod", "require example.com/absent v1.0.0\n");
    project.replace("core/core.go", "\nfunc", "\nimport _ \"example.com/absent\"\n\nfunc");
    project.run("check").exits(3).says("go mod tidy");
    project.append("go.mod", "nonsense\n");
    project.run("check").exits(3).says("go cannot use its configuration");
    project.sh("rm ../bin/go");
    if project.try_sh("command -v go").code != Some(0) {
        project.run("check").exits(3).says("go is not installed");
    }
}

#[test]
fn files_behind_a_tag_are_named_and_vet_serves_without_gopls() {
    for (tool, name) in [("gopls", "gopls"), ("go", "go-vet")] {
        let project = project!(tool).go();
        project
            .write("core/extra.go", "//go:build extra\n\npackage core\n\nvar _ int = \"text\"\n");
        project
            .run("check --only errors")
            .exits(0)
            .says("No checker looked at: core/extra.go")
            .says(&format!("Measured with: {name}"));
        project.replace("core/extra.go", "extra", "!extra");
        project.run("check --only errors").exits(1).says("core/extra.go:5");
    }
}

#[test]
fn a_module_that_the_workspace_leaves_out_is_unknown() {
    let project = project!("go").go();
    project.sh("mkdir a && mv go.mod core a/ && cp -R a b && sed -i.log s/app/other/ b/go.mod && go work init a");
    project.run("check --only tests").exits(3).says("go.work leaves out b/go.mod");
    project.sh("go work use b");
    project.run("check --only tests,coverage").exits(0).says("2/2 passing");
}
