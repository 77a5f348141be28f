//! Keeps language servers running between measurements.

use std::cell::RefCell;
use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use super::{ServerError, Session};
use crate::languages::{SelectedTool, Target};
use crate::model::{Hash, Measured};

/// The servers that are running, by name and package. Dropping this ends them.
#[derive(Default)]
pub struct Servers {
    idle: RefCell<BTreeMap<(String, Utf8PathBuf), (Hash, Session)>>,
}

impl Servers {
    pub fn names(&self) -> Vec<String> {
        self.idle.borrow().keys().map(|(name, _)| name.clone()).collect()
    }

    pub fn end(&self) {
        self.idle.take();
    }

    /// Lends a server to `work`. One is kept for the next time only if the work ends well, and used
    /// again only under the same configuration. If a kept server refuses, a new one is asked.
    pub async fn with<T>(
        &self,
        target: Target<'_>,
        checker: &SelectedTool,
        mut work: impl AsyncFnMut(&mut Session) -> Result<T, ServerError>,
    ) -> Measured<T> {
        let key = (checker.name.clone(), target.package.dir.clone());
        let setup = target.setup_digest(checker);
        let warm = self.idle.borrow_mut().remove(&key).filter(|(known, session)| {
            *known == setup && session.is_reusable && session.client.is_alive()
        });
        let attempt = async {
            if let Some((_, mut session)) = warm {
                match work(&mut session).await {
                    Ok(result) => {
                        self.idle.borrow_mut().insert(key, (setup, session));
                        return Ok(result);
                    }
                    // A server may lose track of a file that was removed and then came back.
                    Err(ServerError::Refused { .. }) => {}
                    Err(error) => return Err(error),
                }
            }
            tracing::info!(target: "moai_loop::cache", "miss: a running {}", target.task(&checker.name));
            let mut session = Session::start(target, checker).await?;
            let result = work(&mut session).await?;
            self.idle.borrow_mut().insert(key, (setup, session));
            Ok(result)
        };
        let late = ServerError::TimedOut(target.tool_settings.timeout_seconds);
        let result = tokio::time::timeout(target.tool_settings.timeout(), attempt)
            .await
            .unwrap_or(Err(late));
        result.map_err(|error| error.about(&checker.name))
    }
}
