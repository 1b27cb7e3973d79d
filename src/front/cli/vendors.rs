use super::Invocation;
use super::output::{Outcome, table};
use crate::base::error::{Code, Result};
use crate::service::vendors::{Listing, Reset, Vendor};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the built-in vendors and your own
    #[command(after_help = "Examples:\n  web-ai vendors list")]
    List,
    /// Print a vendor's built-in profile, and your file on top of it
    #[command(after_help = "Examples:\n  web-ai vendors show grok")]
    Show(Named),
    /// Check one profile, or all, without a browser
    #[command(after_help = "Examples:\n  web-ai vendors check")]
    Check(Named),
    /// Put your file for a vendor aside, as NAME.toml.bak
    #[command(after_help = "Examples:\n  web-ai vendors reset grok")]
    Reset(Named),
}

#[derive(clap::Args)]
pub struct Named {
    /// The vendor, unless given with --vendor
    name: Option<String>,
}

pub fn run(command: Command, invocation: &Invocation) -> Result<Outcome> {
    let Invocation { service, caller, selection, .. } = invocation;
    let chosen = |named: Named| named.name.map(|name| name.to_lowercase()).or(selection.vendor.clone());
    let as_table = |listing: Listing| invocation.success(&listing, table(listing.vendors.iter().map(row)));
    match command {
        Command::List => service.list_vendors(caller).map(as_table),
        Command::Check(named) => service.check_vendors(caller, chosen(named)).map(as_table),
        Command::Show(named) => {
            let vendor =
                service.show_vendor(chosen(named).or(invocation.selection.default_vendor.clone()).as_deref())?;
            let text = sources(&vendor);
            Ok(invocation.success(Listing { vendors: vec![vendor] }, text))
        }
        Command::Reset(named) => {
            let name = chosen(named)
                .ok_or_else(|| Code::Usage.because("Name the vendor to reset, as in `web-ai vendors reset NAME`."))?;
            let text = match service.reset_vendor(&name)? {
                Some(Reset { backup, is_restored }) => {
                    let rest = if is_restored { ", and put back the one from before it healed" } else { "" };
                    format!("Moved your file to {}{rest}.\n", backup.display())
                }
                None => format!("{name} has no file of yours.\n"),
            };
            Ok(invocation.success(Listing { vendors: Vec::new() }, text))
        }
    }
}

fn row(vendor: &Vendor) -> Vec<String> {
    let layouts: Vec<&str> = vendor.layouts.iter().map(|layout| layout.name.as_str()).collect();
    vec![
        vendor.name.clone(),
        if vendor.valid { "ok" } else { "invalid" }.into(),
        layouts.join(", "),
        vendor.user_profile.clone().unwrap_or_default(),
    ]
}

fn sources(vendor: &Vendor) -> String {
    let own = vendor.user_profile.as_ref().zip(vendor.user_source.as_ref());
    let own = own.map(|(path, text)| format!("# Your file, tried first: {path}\n{text}"));
    vendor.built_in_source.map(str::to_owned).into_iter().chain(own).collect::<Vec<_>>().join("\n")
}
