//! After any change, whoever made it, a warm server says what a new one would.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{Project, sample};

const MODULES: usize = 4;

struct Language {
    path: fn(usize) -> String,
    /// Module `n`, giving a number or a text, and expecting a number from module `other`.
    source: fn(n: usize, other: Option<usize>, gives_number: bool) -> String,
}

fn walk(project: Project, language: &Language) {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    (0..MODULES).for_each(|n| {
        project.write(&(language.path)(n), (language.source)(n, n.checked_sub(1), true))
    });
    let project = project.committed();
    project.run("--only errors").exits(0);
    let mut reds = 0;
    for step in 0..sample(4, 40) {
        let n = random.random_range(0..MODULES);
        let other = random.random_range(0..MODULES);
        let path = (language.path)(n);
        let target = (language.path)(other);
        let action = match step % 7 {
            0 | 4 => {
                project.write(
                    &path,
                    (language.source)(n, (other < n).then_some(other), random.random()),
                );
                "true".to_owned()
            }
            1 => format!(
                "cp -p {path} ../was && sed -e 's/1111/\"11\"/' ../was > {path} && touch -r ../was {path}"
            ),
            2 => format!("rm {path}"),
            3 => "git checkout -q .".to_owned(),
            5 => format!("mv {path} {target}"),
            _ => "git checkout -q . && git clean -qfd".to_owned(),
        };
        project.try_sh(&action);
        let [warm, cold] = ["", "--no-cache"]
            .map(|flag| project.run(&format!("check --only errors --format json {flag}")).json());
        assert_eq!(warm, cold, "step {step}: {action}");
        reds += usize::from(cold["verdict"] == "fail");
    }
    assert!(reds > 0);
    assert_ne!(project.run("daemon status --format json").json()["daemon"]["measurements"], 1);
}

#[test]
fn with_pyright() {
    full_only!();
    let project = project!("pytest", "pyright");
    project.write("pyproject.toml", "");
    let source = |n, other: Option<usize>, gives_number| {
        let uses = other
            .map(|other| format!("from m{other} import f{other}\nvalue: int = f{other}()\n"))
            .unwrap_or_default();
        format!("{uses}def f{n}():\n    return {}\n", if gives_number { "1111" } else { "'text'" })
    };
    walk(project, &Language { path: |n| format!("m{n}.py"), source });
}

#[test]
fn with_typescript() {
    for packages in ["javascript", "typescript5"] {
        let project = project!(packages);
        project.write(
            "tsconfig.json",
            r#"{"compilerOptions": {"strict": true, "types": [], "lib": ["es5"]}}"#,
        );
        let source = |n, other: Option<usize>, gives_number| {
            let uses = other.map(|other| format!("import {{ f{other} }} from './m{other}';\nexport const value: number = f{other}();\n"));
            format!(
                "{}export const f{n} = () => {};\n",
                uses.unwrap_or_default(),
                if gives_number { "1111" } else { "'text'" }
            )
        };
        walk(project, &Language { path: |n| format!("m{n}.ts"), source });
    }
}

#[test]
fn with_gopls() {
    let project = project!("gopls");
    project.write("go.mod", "module app\n\ngo 1.22\n");
    let source = |n, other: Option<usize>, gives_number| {
        let uses = other
            .map(|other| format!("import \"app/m{other}\"\n\nvar Used int = m{other}.Value\n"))
            .unwrap_or_default();
        format!(
            "package m{n}\n\n{uses}var Value = {}\n",
            if gives_number { "1111" } else { "\"text\"" }
        )
    };
    walk(project, &Language { path: |n| format!("m{n}/m.go"), source });
}
