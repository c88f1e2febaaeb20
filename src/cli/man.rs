//! The man page.

use std::io::{self, Write};

use clap::CommandFactory;

use super::args::Cli;

/// One page, with a section for each command.
pub(super) fn render(out: &mut Vec<u8>) -> io::Result<()> {
    let command = Cli::command().disable_help_subcommand(true);
    let page = clap_mangen::Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    for subcommand in command.get_subcommands() {
        let (name, about) = (
            subcommand.get_name(),
            subcommand.get_about().map(ToString::to_string).unwrap_or_default(),
        );
        let mut options = Vec::new();
        clap_mangen::Man::new(subcommand.clone()).render_options_section(&mut options)?;
        let options =
            String::from_utf8_lossy(&options).replace(".SH OPTIONS\n", "").replace(".SH ", ".SS ");
        write!(out, ".SH \"TFMOVED {}\"\n{about}.\n{options}", name.to_uppercase())?;
    }
    page.render_extra_section(out)
}
