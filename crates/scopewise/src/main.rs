//! The `scopewise` command.

fn main() -> std::process::ExitCode {
    scopewise::main()
}
