//! Times the scan that finds nothing changed in the folder that is named. `scripts/bench` runs it.

use std::time::Instant;

use camino::Utf8PathBuf;
use moai_loop::model::ToolSettings;
use moai_loop::project::{Context, Scanner};
use moai_loop::sys::env::Env;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let Some(root) = std::env::args().nth(1).map(Utf8PathBuf::from).filter(|root| root.is_dir())
    else {
        return;
    };
    let cx = Context::new(&root, Env::of_process());
    let mut scanner = Scanner::default();
    let tool_settings = ToolSettings::default();
    let mut seconds = Vec::new();
    for _ in 0..9 {
        let started = Instant::now();
        scanner.scan(&cx, &tool_settings).await;
        seconds.push(started.elapsed().as_secs_f64());
    }
    seconds.sort_by(f64::total_cmp);
    println!("{}", seconds[seconds.len() / 2]);
}
