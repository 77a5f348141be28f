//! Tells from an agent's last words that it has met a usage limit, and when that ends.

use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, ZonedDateTime};
use regex::{Captures, Regex};

use crate::config::catalog::LIMIT_WORDINGS;

static LIMITS: LazyLock<Vec<Regex>> = LazyLock::new(|| compile(&LIMIT_WORDINGS.limits));
static RESETS: LazyLock<Vec<Regex>> = LazyLock::new(|| compile(&LIMIT_WORDINGS.resets));

/// A client may go on naming a time for a while after it has passed. That does not mean tomorrow.
const JUST_PASSED: SignedDuration = SignedDuration::from_hours(1);
/// No client's limit lasts longer.
const LONGEST: SignedDuration = SignedDuration::from_hours(8 * 24);

fn compile(patterns: &[String]) -> Vec<Regex> {
    let compile = |pattern| Regex::new(&format!("(?i){pattern}")).expect("limits.yaml is valid");
    patterns.iter().map(compile).collect()
}

pub fn is_limit(message: &str) -> bool {
    LIMITS.iter().any(|wording| wording.is_match(message))
}

/// Returns `None` unless the message names a time that is still to come.
pub fn reset_time(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let found = RESETS.iter().find_map(|wording| wording.captures(message))?;
    let reset = if let Some(epoch) = found.name("epoch") {
        Timestamp::from_second(epoch.as_str().parse().ok()?).ok()?
    } else if let Some(span) = found.name("span") {
        let span: Span = span.as_str().trim_end_matches([' ', ',']).to_lowercase().parse().ok()?;
        let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        now.timestamp().checked_add(length).ok()?
    } else {
        time_of_day(&found, now)?
    };
    let wait = reset.duration_since(now.timestamp());
    (wait.is_positive() && wait < LONGEST).then_some(reset)
}

fn time_of_day(found: &Captures, now: &ZonedDateTime) -> Option<Timestamp> {
    let now = match found.name("zone") {
        Some(zone) => now.with_time_zone(TimeZone::get(zone.as_str()).ok()?),
        None => now.clone(),
    };
    let written = found.name("time")?.as_str().replace(' ', "");
    let time =
        ["%I:%M%p", "%I%p", "%H:%M"].iter().find_map(|form| Time::strptime(form, &written).ok())?;
    let mut dates = vec![now.date(), now.date().tomorrow().ok()?];
    if let Some((month, day)) = found.name("date").and_then(|date| date.as_str().split_once(' ')) {
        let in_year = |year: i16| Date::strptime("%Y %b %d", format!("{year} {month:.3} {day}"));
        dates = [now.year(), now.year() + 1].into_iter().flat_map(in_year).collect();
    }
    let moments = dates
        .into_iter()
        .flat_map(|date| date.to_datetime(time).to_zoned_datetime(now.time_zone().clone()));
    moments.map(|moment| moment.timestamp()).find(|moment| *moment > now.timestamp() - JUST_PASSED)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It is noon in UTC on the last day of 2026.
    #[rstest::rstest]
    #[case("Claude AI usage limit reached|1798722000", Some(60))]
    #[case("You've hit your limit · resets 3pm", Some(180))]
    #[case("5-hour limit reached ∙ resets 2:30am", Some(14 * 60 + 30))]
    #[case("Claude usage limit reached. Your limit will reset at 1pm (Etc/GMT+5).", Some(6 * 60))]
    #[case("Weekly limit reached · resets Jan 2 at 12pm", Some(48 * 60))]
    #[case("You've hit your usage limit. Try again at Jan 1st, 2027 12:05 PM.", Some(24 * 60 + 5))]
    #[case("You've hit your usage limit, or try again in 2 days 1 hour 4 minutes.", Some(49 * 60 + 4))]
    #[case("You have exhausted your capacity. Your quota will reset after 1h2m3s.", Some(62))]
    #[case("You've hit your limit · resets 11:59am", None)]
    #[case("API Error: 529 Overloaded", None)]
    fn a_limit_is_known_with_the_minutes_that_it_lasts(
        #[case] said: &str,
        #[case] minutes: Option<i64>,
    ) {
        let now: ZonedDateTime = "2026-12-31T12:00[UTC]".parse().unwrap();
        assert!(is_limit(said));
        let wait = reset_time(said, &now).map(|reset| reset.duration_since(now.timestamp()));
        assert_eq!(wait.map(|wait| wait.as_mins()), minutes);
    }
}
