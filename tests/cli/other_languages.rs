//! Projects that no built-in tool can measure.

#[test]
fn the_lines_to_paste_and_the_file_that_init_writes_both_work() {
    let project = project!();
    project.write("Makefile", "app: app.c\n\tcc -o app app.c\ncheck: app\n\t./app\n");
    project.write("app.c", "int main(void) { return 0; }\n");
    project.write(".gitignore", "app\n");
    let message = project.run("check").exits(3).stdout;
    project.write(
        "ralph.yaml",
        message.split('`').find(|part| part.starts_with("ralph: {checkers")).unwrap(),
    );
    project.run("check").exits(0);

    project.sh("rm ralph.yaml");
    project.run("init").exits(0);
    project.run("check").exits(0);
    project.write("app.c", "int main(void) { return nowhere; }\n");
    project.run("check").exits(1).says("[ERROR] app.c:1");
}

#[rstest::rstest]
#[case("App.csproj", "A.cs", "dotnet test")]
#[case("Package.swift", "Sources/A.swift", "swift test")]
#[case("mix.exs", "lib/a.ex", "mix test")]
#[case("pubspec.yaml", "lib/a.dart", "dart test")]
fn each_recognised_language_has_its_commands(
    #[case] manifest: &str,
    #[case] source: &str,
    #[case] command: &str,
) {
    let project = project!();
    project.write(manifest, "");
    project.write(source, "");
    project.run("check").exits(3).says(command);
    project.run("init").exits(0);
    project.run("validate").exits(0).omits("warning");
    assert!(project.read("ralph.yaml").contains(&format!("\n  tests: {{command: \"{command}")));
}
