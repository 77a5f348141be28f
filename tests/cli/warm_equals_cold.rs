//! After any change, whoever made it, a warm server or a loop's round says what a new check would.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::python::make_venv;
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

/// Each of these holds a 1 that the tests need. Every edit keeps the file's size and its time.
const INPUTS: [(&str, &str); 6] = [
    ("src/app/m3.py", "VALUE: int = 1  \n"),
    ("src/app/data.json", "1  "),
    ("src/app/_ignored.py", "VALUE = 1  \n"),
    ("PACKAGES/installed.py", "VALUE = 1  \n"),
    ("pytest.ini", "[pytest]\nmarkers = 1  \n"),
    ("tests/test_m2.py", "def test_own():\n    assert 1   == True\n"),
];

#[rstest::rstest]
fn a_round_with_every_shortcut_agrees_with_a_cold_check(#[values("", "--since HEAD")] since: &str) {
    if !since.is_empty() {
        full_only!();
    }
    let project = project!("pytest", "ty").python().with_many_modules();
    let packages = make_venv(&project);
    let inputs = INPUTS.map(|(path, text)| (path.replace("PACKAGES", &packages), text));
    inputs.iter().for_each(|(path, text)| project.write(path, text));
    project.append(".gitignore", ".venv\n_ignored.py\n");
    project.write(
        "tests/test_inputs.py",
        "import importlib, pathlib\n\
         def test_modules():\n    for name in ['app.m3', 'app._ignored', 'installed']:\n        \
         assert importlib.import_module(name).VALUE == 1\n\
         def test_data():\n    assert pathlib.Path('src/app/data.json').read_text().strip() == '1'\n\
         def test_settings(pytestconfig):\n    assert '1' in pytestconfig.getini('markers')\n",
    );
    let project = project.committed();
    let start = "run Work --completion-promise DONE --max-iterations 0";
    project.run(&format!("{start} --allow test-changes,config-changes {since}")).exits(1);

    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[9; 32]);
    let mut verdicts = Vec::new();
    for step in 0..sample(4, 48) {
        // An input is broken, and mended in the next step.
        let (path, text) = &inputs[step / 2 % inputs.len()];
        let wrong = if random.random() { "2  " } else { "'1'" };
        let text = if step % 2 == 0 { text.replace("1  ", wrong) } else { text.to_string() };
        project.write("../next", text);
        project.sh(&format!("touch -r {path} ../next && cp -p ../next {path}"));
        project.write("notes.txt", step.to_string());

        let round = project.run("--format json").json();
        let cold = project.run(&format!("check --no-cache --format json {since}")).json();
        let failures = |report: &serde_json::Value| -> Vec<String> {
            let findings = report["findings"].as_array().unwrap().iter();
            let measured = findings.filter(|found| found["gate"] != "integrity");
            measured.map(|found| format!("{} {}", found["path"], found["test"])).collect()
        };
        let all = failures(&cold);
        assert_eq!(failures(&round).is_empty(), all.is_empty(), "step {step}: {round} {cold}");
        assert!(failures(&round).iter().all(|found| all.contains(found)), "step {step}: {round}");
        verdicts.push(cold["verdict"] == "pass");
        // Bytecode is kept only for a source that is older than a second.
        if step % 2 == 1 && crate::support::sample(0, 1) == 1 {
            project.sh("sleep 1.1; echo >> notes.txt; moai-loop || true");
        }
    }
    assert!(verdicts.contains(&true) && verdicts.contains(&false));
}
