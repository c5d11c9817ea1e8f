//! `loongsmith completions`.

use std::io;

use clap::{Command, ValueEnum, builder::PossibleValuesParser};
use clap_complete::Shell;
use clap_mangen::Man;
use loongsmith_report::ExitStatus;
use loongsmith_target::{MODELS, PROFILES};

use crate::output::{self, Status};

#[derive(clap::Args)]
pub struct Args {
    /// The shell, or `man` for the man page
    #[arg(value_enum, ignore_case = true)]
    kind: Kind,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Bash,
    Zsh,
    Fish,
    Elvish,
    Man,
}

/// The parsers take any letter case and suggest names, and so do not list their values for clap.
fn with_values(argument: clap::Arg) -> clap::Arg {
    let values: Vec<_> = match argument.get_long() {
        Some("profile") => PROFILES.iter().map(|profile| profile.name).collect(),
        Some("cpu") => MODELS.iter().map(|model| model.name).collect(),
        Some("world") => vec!["new", "old"],
        Some("on") => vec!["emulator", "vm", "native"],
        Some("launcher") => vec!["ccache", "distcc"],
        _ => return argument,
    };
    argument.value_parser(PossibleValuesParser::new(values))
}

/// Completions would offer hidden options too, and clap cannot remove one.
fn without_hidden(command: &'static Command) -> Command {
    let arguments = command.get_arguments().filter(|argument| !argument.is_hide_set());
    Command::new(command.get_name())
        .about(command.get_about().cloned().unwrap_or_default())
        .args(arguments.cloned().map(with_values))
        .subcommands(command.get_subcommands().map(without_hidden))
}

/// One page for all commands, so that installing it is one redirection.
fn man_page(cli: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    let mut command = cli.clone().disable_help_subcommand(true);
    command.build();
    let top = Man::new(command.clone());
    top.render_title(page)?;
    top.render_name_section(page)?;
    top.render_synopsis_section(page)?;
    for subcommand in command.get_subcommands() {
        let (name, man, mut body) = (subcommand.get_name(), Man::new(subcommand.clone()), Vec::new());
        man.render_synopsis_section(&mut body)?;
        man.render_description_section(&mut body)?;
        man.render_options_section(&mut body)?;
        let body = String::from_utf8_lossy(&body);
        let lines = body.lines().map(|line| if line.starts_with(".SH") { ".PP" } else { line });
        page.extend(
            format!(".SH \"LOONGSMITH {}\"\n{}\n", name.to_uppercase(), Vec::from_iter(lines).join("\n"))
                .bytes(),
        );
    }
    let status = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    page.extend(format!(".SH \"EXIT STATUS\"\n{}\n", status.trim_start_matches("Exit status: ")).bytes());
    Ok(())
}

pub fn run(args: &Args, cli: &'static Command) -> Status {
    let mut text = Vec::new();
    let mut complete = |shell| {
        let mut command = without_hidden(cli).version(env!("CARGO_PKG_VERSION"));
        clap_complete::generate(shell, &mut command, "loongsmith", &mut text);
    };
    match args.kind {
        Kind::Bash => complete(Shell::Bash),
        Kind::Zsh => complete(Shell::Zsh),
        Kind::Fish => complete(Shell::Fish),
        Kind::Elvish => complete(Shell::Elvish),
        Kind::Man => man_page(cli, &mut text)?,
    }
    output::raw(&String::from_utf8_lossy(&text)).map(|()| ExitStatus::Success)
}
