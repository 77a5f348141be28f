//! The real binary, with the real servers and runners. `scripts/install-tools` provides them.

#[macro_use]
mod support;

mod autofix;
mod backends;
mod cheats;
mod checkpoints;
mod clients;
mod commits;
mod configuration;
mod daemon;
mod driven_clients;
mod driver;
mod fix;
mod go;
mod hats;
mod healthy;
mod honest;
mod hooks;
mod install;
mod javascript;
mod kills;
mod layers;
mod lifecycle;
mod main_job;
mod many_loops;
mod migration;
mod monorepo;
mod own_tools;
mod plans;
mod processes;
mod prompt_loop;
mod python;
mod reports;
mod review;
mod rules;
mod rust;
mod servers;
mod setup;
mod since;
mod speed;
mod typescript;
mod warm_equals_cold;
mod worktrees;
