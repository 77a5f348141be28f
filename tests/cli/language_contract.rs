//! What every language's toolchain, and every checker, must do. To cover a new one, add a case.

use rstest::rstest;

use crate::support::Project;

struct Language {
    /// Writes a healthy project with one test.
    create: fn(Project) -> Project,
    /// A file that nothing imports, with an error on its line 2.
    faulty_file: (&'static str, &'static str),
    /// The source file whose `a + b` the test depends on.
    tested_file: &'static str,
}

const PYTHON: Language = Language {
    create: Project::python,
    faulty_file: ("src/app/stray.py", "def label() -> str:\n    return nowhere\n"),
    tested_file: "src/app/core.py",
};

const RUST: Language = Language {
    create: Project::rust,
    faulty_file: ("src/bin/stray.rs", "fn main() {\n    nowhere();\n}\n"),
    tested_file: "src/lib.rs",
};

const JAVASCRIPT: Language = Language {
    create: |project| project.javascript("node"),
    faulty_file: ("src/stray.js", "const one = 1;\nconst one = 2;\n"),
    tested_file: "src/core.js",
};

const TYPESCRIPT: Language = Language {
    create: |project| {
        project.write("tsconfig.json", r#"{"compilerOptions": {"types": [], "lib": ["es5"]}}"#);
        project.write("src/other.ts", "export {};\n");
        project.javascript("node")
    },
    faulty_file: ("src/stray.ts", "export const one = 1;\nnowhere();\n"),
    ..JAVASCRIPT
};

const GO: Language = Language {
    create: Project::go,
    faulty_file: ("stray/stray.go", "package stray\nvar One = nowhere\n"),
    tested_file: "core/core.go",
};

const C: Language = Language {
    create: Project::cmake,
    faulty_file: ("src/stray.c", "int one(void) {\n  return nowhere;\n}\n"),
    tested_file: "src/core.c",
};

const MESON: Language = Language {
    create: |project| {
        let project = project.meson();
        project.append("meson.build", "static_library('stray', 'src/stray.c')\n");
        project
    },
    ..C
};

const CLANGD: Language = Language {
    create: |project| {
        project.write("compile_flags.txt", "-Wall\n");
        project
    },
    ..C
};

const MAVEN: Language = Language {
    create: Project::maven,
    faulty_file: ("src/main/java/Stray.java", "class Stray {\n  int one = nowhere;\n}\n"),
    tested_file: "src/main/java/shop/Core.java",
};

const GRADLE: Language = Language { create: Project::gradle, ..MAVEN };

const RUBY: Language = Language {
    create: Project::rspec,
    faulty_file: ("lib/stray.rb", "one = 1\nnowhere(]\n"),
    tested_file: "lib/core.rb",
};

const PHP: Language = Language {
    create: |project| {
        let project = project.phpunit();
        project.replace(
            "src/Core.php",
            "return $a + $b",
            "define('a', $a); define('b', $b); return a + b",
        );
        project
    },
    faulty_file: ("src/Stray.php", "<?php\nfunction one($a, $a) {}\n"),
    tested_file: "src/Core.php",
};

/// `setup` has the project use the checker, as steps for `Project::change`.
#[rstest]
#[case::pyright("pyright", PYTHON, &["pytest", "pyright"], "")]
#[case::basedpyright("basedpyright", PYTHON, &["pytest", "basedpyright"], "")]
#[case::ty("ty", PYTHON, &["pytest", "ty"], "")]
#[case::mypy("mypy", PYTHON, &["pytest", "mypy"], "mypy.ini = [mypy]")]
#[case::ruff("ruff", PYTHON, &["pytest", "ruff"], "ruff.toml = line-length = 99")]
#[case::cargo_check("cargo-check", RUST, &[], "")]
#[case::clippy("clippy", RUST, &[], "clippy.toml = # Defaults.")]
#[case::node_check("node-check", JAVASCRIPT, &["node"], "")]
#[case::typescript("typescript", TYPESCRIPT, &["javascript"], "")]
#[case::typescript_5("typescript-language-server", TYPESCRIPT, &["typescript5"], "")]
#[case::gopls("gopls", GO, &["gopls"], "")]
#[case::go_vet("go-vet", GO, &["go"], "")]
#[case::cmake("cmake", C, &["c"], "")]
#[case::meson("meson", MESON, &["c"], "")]
#[case::clangd("clangd", CLANGD, &["clangd"], "")]
#[case::maven("maven", MAVEN, &["maven"], "")]
#[case::gradle("gradle", GRADLE, &["gradle"], "")]
#[case::ruby("ruby", RUBY, &["ruby"], "")]
#[case::php("php", PHP, &["php"], "")]
fn each_checker_finds_a_fault_in_a_file_that_nothing_imports(
    #[case] checker: &str,
    #[case] language: Language,
    #[case] tools: &[&str],
    #[case] setup: &str,
) {
    let Some(project) = Project::with(tools).map(language.create) else { return };
    if !setup.is_empty() {
        project.change(setup);
    }
    let (path, text) = language.faulty_file;
    project.write(path, text);
    let report = project.run("check --only errors --format json").exits(1).json();
    assert_eq!(report["tools"][0], checker);
    for finding in report["findings"].as_array().unwrap() {
        if finding["severity"] == "error" {
            assert_eq!(
                (&finding["path"], &finding["line"]),
                (&path.into(), &2.into()),
                "{finding}"
            );
        }
    }
}

/// The base of `--since` is measured in a copy, which must run its own source with the project's
/// installed tools. If it ran the project's source, the test would fail there too and be excused.
#[rstest]
#[case::python(PYTHON, &["pytest"])]
#[case::rust(RUST, &[])]
#[case::javascript(JAVASCRIPT, &["javascript"])]
#[case::go(GO, &["go"])]
#[case::c(C, &["c"])]
#[case::java(MAVEN, &["maven"])]
#[case::ruby(RUBY, &["ruby"])]
#[case::php(PHP, &["php"])]
fn each_toolchain_can_measure_a_copy(#[case] language: Language, #[case] tools: &[&str]) {
    if matches!(tools, ["c" | "ruby"]) {
        full_only!();
    }
    let Some(project) = Project::with(tools).map(language.create) else { return };
    project.replace(language.tested_file, "a + b", "a * b");
    let project = project.committed();
    let check = "check --only tests --since HEAD --allow old-failures";
    project.append(language.tested_file, "\n");
    project.run(check).says("Allowed, as failing at HEAD too");

    project.replace(language.tested_file, "a * b", "a + b");
    project.sh("git commit -qam mend");
    project.replace(language.tested_file, "a + b", "a * b");
    project.run(check).exits(1).says("1 failing").omits("Allowed");
}
