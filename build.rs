//! Refuses a system that is not Unix in one sentence, where the compiler would give many errors.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_CFG_UNIX").is_none() {
        println!(
            "cargo::error=moai-loop runs on Linux and macOS. On Windows, install it inside WSL: \
             https://learn.microsoft.com/windows/wsl/install"
        );
    }
}
