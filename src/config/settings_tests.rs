use super::*;

fn read(texts: &[&str]) -> Result<Settings, String> {
    let files: Vec<_> = (texts.iter().zip(["a.yaml", "b.yaml"]))
        .map(|(text, name)| ConfigFile { name: name.into(), text: text.to_string() })
        .collect();
    Settings::read(&files).map_err(|error| error.to_string())
}

fn completion(line: &str) -> Result<Settings, String> {
    read(&[&format!("ralph:\n  loop:\n    completion:\n      {line}\n")])
}

#[test]
fn an_empty_file_means_the_defaults() {
    let defaults = read(&[]).unwrap();
    assert_eq!(defaults.policy.enabled(), ["errors", "tests", "checks"]);
    assert_eq!((defaults.max_iterations, defaults.tool_settings.timeout_seconds), (10, 1800));
    for text in ["", "# nothing\n", "---\n", "ralph:\n", "ralph:\n  loop:\n"] {
        assert_eq!(read(&[text]).as_ref(), Ok(&defaults), "{text:?}");
    }
}

#[test]
fn a_threshold_has_many_spellings() {
    for spelling in ["85", "85.0", "\"85\"", "\"85%\"", "85%", "85 %"] {
        let settings = completion(&format!("coverage_threshold: {spelling}")).unwrap();
        assert_eq!(settings.policy.coverage, Some(Percent::whole(85)), "{spelling}");
    }
    assert_eq!(completion("coverage_threshold: 0").unwrap().policy.coverage, None);
}

#[test]
fn so_has_a_boolean() {
    for (spelling, on) in [("yes", true), ("True", true), ("'true'", true), ("off", false)] {
        assert_eq!(completion(&format!("zero_warnings: {spelling}")).unwrap().policy.warnings, on);
    }
}

#[test]
fn errors_name_the_place_and_the_cause() {
    let table = [
        ("coverage_threshold: 0.85", "a.yaml:4:27: ", "ambiguous: 0.85 could be 85% or 0.85%"),
        ("coverage_threshold: 101", "a.yaml:4:27: ", "from 0 to 100, not `101`"),
        ("tests_pass: maybe", "a.yaml:4:19: ", "true or false, not `maybe`"),
        ("tests_pass:", "a.yaml:4:7: ", "has no value"),
        ("test_pass: true", "a.yaml:4:7: ", "nearest is `ralph.loop.completion.tests_pass`"),
        ("tests_pass: [", "a.yaml:", "not valid YAML"),
    ];
    for (line, place, cause) in table {
        let error = completion(line).unwrap_err();
        assert!(error.starts_with(place) && error.contains(cause), "{error}");
    }
}

#[test]
fn a_gate_with_no_command_is_an_error() {
    for text in ["ralph: {commands: {docs: }}", "backpressure: {gates: [{command: }]}"] {
        assert!(read(&[text]).unwrap_err().contains("has no value"), "{text}");
    }
}

#[test]
fn an_unknown_key_elsewhere_warns() {
    let settings =
        read(&["ralph:\n  loop:\n    max_iteration: 3\n  zero_warnings: true\n"]).unwrap();
    assert_eq!(
        settings.warnings,
        [
            "a.yaml:3:5: unknown key `ralph.loop.max_iteration`; the nearest is `ralph.loop.max_iterations`",
            "a.yaml:4:3: unknown key `ralph.zero_warnings`; the nearest is `ralph.loop.completion.zero_warnings`",
        ]
    );
}

#[test]
fn the_nested_dialect_beats_the_flat_one() {
    let flat = "ralph: {max_iterations: 5, auto_converge: true}";
    assert_eq!(read(&[flat]).unwrap().max_iterations, 5);
    assert_eq!(read(&[flat, "ralph: {loop: {max_iterations: 7}}"]).unwrap().max_iterations, 7);
}

#[test]
fn two_values_for_one_key_name_both_files() {
    let five = "ralph: {max_iterations: 5}";
    assert!(read(&[five, "ralph: {max_iterations: '5'}"]).is_ok());
    let error = read(&[five, "ralph: {max_iterations: 6}"]).unwrap_err();
    assert!(error.contains("a.yaml:1:25") && error.starts_with("b.yaml:1:25"), "{error}");
}

#[test]
fn commands_come_from_both_sections() {
    let text = "ralph:\n  commands: {lint: make lint}\n\
                backpressure:\n  gates:\n    - {name: tests, command: make test, on_fail: Mend it}\n";
    let gates = read(&[text]).unwrap().policy.commands;
    let seen: Vec<_> =
        gates.iter().map(|g| (&*g.name, &*g.command, g.on_fail.as_deref())).collect();
    assert_eq!(
        seen,
        [("lint", "make lint", None), ("command-tests", "make test", Some("Mend it"))]
    );
}
