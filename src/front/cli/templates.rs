//! `templates list` and `templates show`.

use super::Invocation;
use super::output::{Outcome, table};
use crate::base::error::Result;
use crate::base::redact::shorten;
use crate::service::templates::Template;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List your templates, with their parameters
    #[command(after_help = "Examples:\n  web-ai templates list")]
    List,
    /// Check a template, and print it
    #[command(after_help = "Examples:\n  web-ai templates show review")]
    Show {
        /// The name of its file, without .toml
        name: String,
    },
}

pub fn run(command: Command, invocation: &Invocation) -> Result<Outcome> {
    match command {
        Command::List => {
            let listing = invocation.service.list_templates(&invocation.caller)?;
            let text = match listing.templates.is_empty() {
                true => format!("No templates. Write one as NAME.toml in {}.\n", listing.folder),
                false => table(listing.templates.iter().map(row)),
            };
            Ok(invocation.success(listing, text))
        }
        Command::Show { name } => {
            let template = invocation.service.template(&name)?;
            Ok(invocation.success(&template, format!("{}\n", template.source.trim_end())))
        }
    }
}

fn row(template: &Template) -> Vec<String> {
    let parameter = |(name, default): (&String, &Option<String>)| match default {
        Some(_) => format!(" [-p {name}=…]"),
        None => format!(" -p {name}=…"),
    };
    let text = template.prompt.as_ref().or(template.system.as_ref()).map_or("", String::as_str);
    let opening = text.split_whitespace().collect::<Vec<_>>().join(" ");
    vec![template.name.clone() + &template.parameters.iter().map(parameter).collect::<String>(), shorten(&opening, 60)]
}
