//! Reads what `scripts/log.rb` writes: a line for each event, with tabs between its fields.

use camino::Utf8PathBuf;

use crate::languages::reports::Reached;
use crate::model::TestStatus;

pub struct LoggedTest {
    pub status: TestStatus,
    /// From the package's folder.
    pub file: Utf8PathBuf,
    /// It is empty for a file that could not be loaded.
    pub name: String,
    pub line: Option<u32>,
    pub message: String,
    /// The arguments that run this test alone.
    pub arguments: Vec<String>,
}

/// The tests are in the order of their files, whatever order they ran in.
pub fn read(log: &str) -> (Vec<LoggedTest>, Reached) {
    let mut tests = Vec::new();
    let mut reached = Reached::NoTest;
    for line in log.lines() {
        let decode =
            |field| percent_encoding::percent_decode_str(field).decode_utf8_lossy().into_owned();
        let fields: Vec<String> = line.split('\t').map(decode).collect();
        match &fields[..] {
            [event, name] if event == "started" => reached = Reached::Test(name.clone()),
            [event] if event == "ended" => reached = Reached::End,
            [event, order, file, name, line, message, arguments @ ..] => {
                let status = match event.as_str() {
                    "passed" => TestStatus::Passed,
                    "skipped" => TestStatus::Skipped,
                    _ => TestStatus::Failed,
                };
                let test = LoggedTest {
                    status,
                    file: file.into(),
                    name: name.clone(),
                    line: line.parse().ok(),
                    message: message.clone(),
                    arguments: arguments.to_vec(),
                };
                let order: Vec<u32> =
                    order.split(':').filter_map(|number| number.parse().ok()).collect();
                tests.push(((file.clone(), order), test));
            }
            _ => {}
        }
    }
    tests.sort_by(|(one, _), (other, _)| one.cmp(other));
    (tests.into_iter().map(|(_, test)| test).collect(), reached)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_put_in_order_and_a_run_that_stops_names_its_last_test() {
        let log = "failed\t1:10\ta.rb\tten\t7\tno%0A100%25\ta.rb:7\npassed\t1:9\ta.rb\tnine\t3\t\nstarted\televen\n";
        let (tests, reached) = read(log);
        assert_eq!(Vec::from_iter(tests.iter().map(|test| &*test.name)), ["nine", "ten"]);
        assert_eq!((&*tests[1].message, &*tests[1].arguments[0]), ("no\n100%", "a.rb:7"));
        assert!(matches!(reached, Reached::Test(name) if name == "eleven"));
    }
}
