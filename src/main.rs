//! The `tfmoved` command.

fn main() -> std::process::ExitCode {
    tfmoved::main()
}
