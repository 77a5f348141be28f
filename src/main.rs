//! The binary. All else is in the library, so that its asynchronous code is compiled only once.

fn main() -> std::process::ExitCode {
    moai_loop::cli::main()
}
