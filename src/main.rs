//! The `modsched` command.

fn main() -> std::process::ExitCode {
    modsched::cli::main()
}
