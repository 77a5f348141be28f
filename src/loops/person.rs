//! What a person can do for a loop from outside: answer its question, and open its parked tasks again.

use jiff::Timestamp;

use super::{Ending, LoopState, Phase, PlanTask};
use crate::model::Error;
use crate::text;

impl LoopState {
    /// `task` is words from the title of the task that asked. Returns the question.
    pub fn answer(
        &mut self,
        answer: &str,
        task: Option<&str>,
        now: Timestamp,
    ) -> Result<String, Error> {
        let exchange = |question: &str| format!("You asked: {question}\nThe answer: {answer}");
        let mailbox = &mut self.progress.mailbox;
        let question = if let Some(question) = mailbox.question.take_if(|_| task.is_none()) {
            mailbox.unsent.push(exchange(&question));
            // A fresh agent would ask again in the task's next turn.
            if let Some(current) = self.plan.as_mut().and_then(|plan| plan.current_mut()) {
                current.history.append(&mut mailbox.unsent);
            }
            question
        } else {
            let asker = self.parked_tasks(task).find(|parked| parked.question.is_some());
            let Some((question, asker)) =
                asker.and_then(|asker| Some((asker.question.take()?, asker)))
            else {
                return Err(Error::not_found(
                    format!("loop {} has no such question", self.id),
                    "`moai-loop steer` adds guidance to the next turn",
                ));
            };
            asker.reopen(Some(exchange(&question)));
            question
        };
        self.go_on(1, now);
        Ok(question)
    }

    /// Opens the parked tasks whose titles hold `words`, or all of them. Returns their titles.
    pub fn retry(&mut self, words: Option<&str>, now: Timestamp) -> Result<Vec<String>, Error> {
        let mut titles = Vec::new();
        for task in self.parked_tasks(words) {
            task.reopen(None);
            titles.push(task.title.clone());
        }
        // The last open task is never parked. It ends the loop instead.
        let has_ended = self.ending().is_some();
        if let Some(task) = self.plan.as_mut().and_then(|plan| plan.current_mut())
            && has_ended
            && is_named(task, words)
        {
            task.reopen(None);
            titles.push(task.title.clone());
        }
        if titles.is_empty() {
            let named =
                words.map(|words| format!(" with \"{words}\" in its title")).unwrap_or_default();
            return Err(Error::not_found(
                format!("loop {} has no parked task{named}", self.id),
                "`moai-loop status` shows its plan",
            ));
        }
        self.progress.mailbox.question = None;
        self.go_on(titles.len(), now);
        Ok(titles)
    }

    /// Opens the tasks that were parked for the findings which a person has now approved.
    pub(super) fn reopen_approved(&mut self, now: Timestamp) {
        let news = "A person has approved that attempt's changes to tests and gates. Make the same \
                    changes again, and finish the task.";
        let mut count = 0;
        for task in self.parked_tasks(None).filter(|task| !task.findings.is_empty()) {
            task.reopen(Some(news.into()));
            count += 1;
        }
        self.go_on(count, now);
    }

    /// Ends the wait for an answer that has not come.
    pub(super) fn give_up_on_answer(&mut self, now: Timestamp) {
        let goes_on = self.driver().is_some_and(|driver| driver.limits.goes_on_unanswered);
        let mailbox = &mut self.progress.mailbox;
        let Some(question) = mailbox.question.clone() else { return };
        if goes_on {
            mailbox.question = None;
            mailbox
                .unsent
                .push(format!("You asked: {question}\nNo answer came. Use your own judgement."));
        } else {
            self.end(Ending::Blocked(unanswered(&question)), now);
        }
    }

    /// Whether a person's word may bring the loop back after it has ended.
    pub fn can_go_on(&self) -> bool {
        !matches!(
            self.ending(),
            Some(Ending::Complete | Ending::Cancelled(_) | Ending::Imported(_))
        )
    }

    fn parked_tasks(&mut self, words: Option<&str>) -> impl Iterator<Item = &mut PlanTask> {
        let tasks = self.plan.iter_mut().flat_map(|plan| &mut plan.tasks);
        tasks.filter(move |task| task.is_parked() && is_named(task, words))
    }

    /// Makes an ended loop active, with room for so many more tasks.
    fn go_on(&mut self, tasks: usize, now: Timestamp) {
        if self.ending().is_some() {
            self.phase = Phase::Active;
            self.progress.has_wound_up = false;
            self.progress.fingerprints.clear();
            if let Some(driver) = self.driver_mut() {
                driver.failures = None;
            }
        }
        if let Some(plan) = &self.plan
            && self.spec.max_iterations > 0
        {
            let needed = self.progress.iteration + plan.rounds_for_a_task * tasks as u32;
            self.spec.max_iterations = self.spec.max_iterations.max(needed);
        }
        self.progress.updated = now;
    }
}

pub fn unanswered(question: &str) -> String {
    format!("it waits for an answer to \"{}\"", text::clip(question, 600))
}

fn is_named(task: &PlanTask, words: Option<&str>) -> bool {
    words.is_none_or(|words| task.title.to_lowercase().contains(&words.to_lowercase()))
}
