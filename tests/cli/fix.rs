//! Each safe kind in each language, and the `fix` command.

use crate::support::Project;

const STRICT: &str = "ralph.yaml = ralph: {loop: {completion: {zero_warnings: true}}}";

#[track_caller]
fn is_mended_to(project: &Project, file: &str, expected: &str) {
    project.change(STRICT);
    project.run("check --only errors,warnings").exits(1);
    project.run("--max-iterations 5 --auto-fix").exits(0).says("Auto-fixed");
    assert_eq!(project.read(file), expected);
    project.run("fix").exits(0).says("Nothing Was Fixed");
}

#[test]
fn python_with_ruff_or_with_black_and_mypy() {
    let untidy = "src/app/more.py = import sys\nimport os\nimport math\ndef show(n:int):\n  print(math.sqrt(n),file=sys.stderr)\n";
    let tidy = "import math\nimport sys\n\n\ndef show(n: int) -> None:\n    print(math.sqrt(n), file=sys.stderr)\n";
    let table = [
        "[tool.ruff.lint]\nselect = ['F', 'I', 'ANN201']\nper-file-ignores = {'tests/*' = ['ALL']}\n",
        "[tool.black]\n[tool.mypy]\nstrict = true\n",
    ];
    for settings in crate::support::first(1, table) {
        let project = project!("pytest", "ty", "ruff", "black", "mypy").python();
        project.change(&format!("pyproject.toml += {settings} ;; {untidy}"));
        is_mended_to(&project, "src/app/more.py", tidy);
    }
}

#[test]
fn typescript_with_prettier() {
    full_only!();
    for packages in ["javascript", "typescript5"] {
        let project = project!(packages).javascript("node");
        let settings = r#"{"compilerOptions": {"noUnusedLocals": true, "types": [], "isolatedDeclarations": true, "declaration": true}, "include": ["src"]}"#;
        project.change(&format!("tsconfig.json = {settings} ;; src/a.ts = export const a = 1, c = 3;\n ;; src/b.ts = export const b = 2;\n"));
        project.write("src/use.ts", "import { b } from \"./b\";\nimport { a, c } from \"./a\";\n\nexport function show() {\n  console.log(a, b);  \n}");
        if packages == "javascript" {
            project.change(".prettierrc = {} ;; src/use.ts: (a, b) => (a,b)");
        }
        is_mended_to(
            &project,
            "src/use.ts",
            "import { a } from \"./a\";\nimport { b } from \"./b\";\n\nexport function show(): void {\n  console.log(a, b);\n}\n",
        );
    }
}

#[test]
fn javascript_with_biome() {
    full_only!();
    let project = project!("javascript").javascript("node");
    project.write("biome.json", r#"{"files": {"includes": ["src/*.mjs"]}}"#);
    project.write("src/use.mjs", "import {join} from 'node:path'\nimport {EOL} from 'node:os'\nimport {readFileSync, statSync} from 'node:fs'\nexport const a=readFileSync(join('a'))\n");
    let tidy = "import { readFileSync } from \"node:fs\";\nimport { join } from \"node:path\";\nexport const a = readFileSync(join(\"a\"));\n";
    is_mended_to(&project, "src/use.mjs", tidy);
}

#[test]
fn go_with_gopls() {
    let project = project!("gopls").go();
    project.write("core/more.go", "package core\nimport (\n\"strings\"\n\"os\"\n\"fmt\"\n)\nfunc Show( ){fmt.Println(strings.ToUpper(\"a\"))}\n");
    is_mended_to(
        &project,
        "core/more.go",
        "package core\n\nimport (\n\t\"fmt\"\n\t\"strings\"\n)\n\nfunc Show() { fmt.Println(strings.ToUpper(\"a\")) }\n",
    );
}

#[test]
fn return_types_come_from_hints_where_the_configuration_asks() {
    full_only!();
    let project = project!("pytest", "basedpyright").python();
    project.change(
        "src/app/core.py: int) -> int => int) ;; ralph.yaml = ralph: {fix: {annotations: true}}",
    );
    project.run("fix --all").exits(0);
    assert!(
        project.read("src/app/core.py").contains("b: int) -> int:")
            && !project.read("tests/test_core.py").contains("->")
    );
}

#[test]
fn a_preview_writes_nothing_and_undo_takes_the_fix_back() {
    let project = project!("pytest", "ty", "ruff").python();
    let untidy = "\u{feff}import os\r\nx = 1  \r\n";
    for file in [
        "common/real.py",
        "src/app/other.py",
        "tests/fixtures/case.py",
        "README.md",
        "../outside.py",
    ] {
        project.write(file, untidy);
    }
    project.sh("chmod 755 common/real.py && ln -s ../../common/real.py src/app/link.py && ln -s ../../../outside.py src/app/out.py");
    project.run("fix --diff").exits(0).says("+++ b/src/app/other.py");
    assert!(project.read("src/app/other.py") == untidy && !project.has(".moai"));

    project.run("fix").exits(0).says("removed an unused import (os)");
    assert_eq!(project.read("src/app/link.py"), "\u{feff}x = 1\r\n");
    project.sh("test -L src/app/link.py && test -x common/real.py");
    assert!(
        ["tests/fixtures/case.py", "README.md", "../outside.py"]
            .iter()
            .all(|file| project.read(file) == untidy)
    );

    project.append("src/app/other.py", "y = 2\r\n");
    project.run("fix --undo").exits(1).says("Left src/app/other.py");
    assert!(
        project.read("common/real.py") == untidy
            && project.read("src/app/other.py").ends_with("y = 2\r\n")
    );
    project.replace("src/app/other.py", "y = 2\r\n", "");
    project.run("fix --undo").exits(0).says("Restored src/app/other.py");
    project.run("fix --undo").exits(0).says("no fix to take back");
}

#[test]
fn a_path_widens_the_scope() {
    let project = project!("pytest", "ty").python();
    project.change("src/app/a.py = x = 1  ;; src/app/b.py = x = 1 ");
    let project = project.committed();
    project.run("fix").exits(0).says("Nothing Was Fixed");
    project.run("-C src fix app/a.py").exits(0);
    assert_eq!(project.sh("git status --porcelain"), " M src/app/a.py\n");
    project.run("fix ../bin").exits(2).warns("is not in");
}

#[test]
fn an_unsafe_fix_needs_a_yes_and_a_rule_needs_its_key() {
    full_only!();
    let project = project!("pytest", "ty", "ruff").python();
    project.change("pyproject.toml += [tool.ruff.lint]\nselect = ['E711']\n ;; src/app/core.py += \n\nx = add == None\nprint(x)\n ;; sgconfig.yml = ruleDirs: [rules]");
    project.write("rules/a.yml", "id: quiet\nlanguage: python\nseverity: warning\nrule: {pattern: print($X)}\nfix: repr($X)\n");
    project.run("fix").exits(0).says("offers 2 more changes");
    project.feed("fix --unsafe", "y\nn\n").exits(0).warns("+x = add is None");
    assert!(project.read("src/app/core.py").ends_with("x = add is None\nprint(x)\n"));
    project.change("ralph.yaml = ralph: {ast_grep: {auto_fix: true}}");
    project.run("fix").exits(0).says("applied quiet");
}

#[test]
fn a_script_that_acts_as_it_loads_is_neither_dropped_nor_moved() {
    let project = project!("javascript").javascript("node");
    project.change("biome.json = {\"formatter\": {\"enabled\": false}} ;; src/z.mjs = globalThis.mode = 1;\nexport const z = 1;\n ;; src/a.mjs = export const a = globalThis.mode;\n");
    let main = "import { z } from './z.mjs';\nimport { a } from './a.mjs';\nconsole.log(a);\n";
    project.write("src/main.mjs", main);
    project.run("fix src/main.mjs").exits(0).says("Nothing Was Fixed");
    assert_eq!(project.read("src/main.mjs"), main);
}

#[test]
fn a_fix_that_waits_for_the_tests_says_so() {
    let project = project!("pytest", "ruff").python();
    project.change("src/app/extra.py = import os\nx = 1\n ;; tests/test_core.py += assert 0\n");
    project.run("fix --all").says("Nothing Was Fixed").says("wait until the tests load");
    assert!(project.read("src/app/extra.py").contains("import os"));
}
