//! The real binary, with the real servers and runners. `scripts/install-tools` provides them.

#[macro_use]
mod support;

mod autofix;
mod configuration;
mod healthy;
mod layers;
mod lifecycle;
mod main_job;
mod processes;
mod python;
mod rust;
mod servers;
