//! `fix`: the safe fixes, once, outside any loop.

use crate::fix::{self, FixOptions};
use crate::gates::{self, MeasureRequest, Measurer};
use crate::model::{Error, FixReport, FixStep, Measurement, Policy, ToolSettings, Verdict};
use crate::project::Context;
use crate::sys::secrets;
use crate::text;

/// A measured project, whose fixes can be previewed or applied.
pub struct FixSession<'a> {
    cx: &'a Context,
    measurer: &'a dyn Measurer,
    request: MeasureRequest,
    measurement: Measurement,
}

impl<'a> FixSession<'a> {
    /// Measures the gates of `policy`. Errors are always looked for, because fixes come from them.
    pub async fn measure(
        cx: &'a Context,
        measurer: &'a dyn Measurer,
        policy: Policy,
        tool_settings: ToolSettings,
    ) -> Result<Self, Error> {
        let request = MeasureRequest {
            policy: Policy { errors: true, ..policy },
            tool_settings,
            ..MeasureRequest::default()
        };
        let measurement = measurer.measure(cx, &request).await?;
        Ok(Self { cx, measurer, request, measurement })
    }

    /// Returns the safe fixes as a report, and each unsafe one with its diff. No file is written.
    pub async fn preview(&self, options: &FixOptions) -> (FixReport, Vec<(FixStep, String)>) {
        fix::preview(self.cx, &self.request, &self.measurement, options).await
    }

    pub async fn apply(&mut self, options: &FixOptions) -> Result<FixReport, Error> {
        let measurement = std::mem::take(&mut self.measurement);
        let (after, report) =
            fix::apply(self.cx, self.measurer, &self.request, measurement, options).await?;
        self.measurement = after;
        Ok(report)
    }

    /// Adds a note on whatever could not be measured, and so could not be fixed.
    pub fn with_obstacles(&self, mut report: FixReport) -> FixReport {
        for obstacle in self.verdict().obstacles() {
            report.notes.push(format!("{} {}", text::sentence(&obstacle.cause), obstacle.remedy));
        }
        report.notes.iter_mut().for_each(secrets::redact);
        report
    }

    pub fn verdict(&self) -> Verdict {
        gates::judge(&self.measurement, &self.request.policy)
    }
}
