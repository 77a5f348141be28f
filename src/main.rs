fn main() -> std::process::ExitCode {
    moai_loop::cli::main().into()
}
