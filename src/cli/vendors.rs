use schemars::JsonSchema;
use serde::Serialize;

use super::Context;
use super::output::{Outcome, table};
use crate::error::{Code, Result, Warning};
use crate::home::state_io;
use crate::profile::{self, Profile};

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

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Vendor {
    name: String,
    built_in: bool,
    /// The path of the user's file, if there is one.
    user_profile: Option<String>,
    valid: bool,
    layouts: Vec<LayoutNote>,
    #[serde(skip_serializing_if = "Option::is_none")]
    built_in_source: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user_source: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct LayoutNote {
    name: String,
    evidence: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    vendors: Vec<Vendor>,
}

fn describe(name: &str, profile: Option<&Profile>, context: &Context) -> Result<Vendor> {
    let path = profile::user_path(&context.home, name)?;
    let layouts = profile.iter().flat_map(|profile| profile.layout_files());
    Ok(Vendor {
        name: name.to_owned(),
        built_in: profile::built_in_source(name).is_some(),
        user_profile: path.exists().then(|| path.to_string_lossy().into_owned()),
        valid: profile.is_some(),
        layouts: layouts
            .map(|layout| LayoutNote { name: layout.name.0.clone(), evidence: layout.evidence.clone() })
            .collect(),
        built_in_source: None,
        user_source: None,
    })
}

pub fn run(command: Command, context: &Context) -> Result<Outcome> {
    let chosen = |named: &Named| {
        named.name.as_ref().map(|name| name.to_lowercase()).or(context.named_vendor().map(str::to_owned))
    };
    let (vendors, text) = match &command {
        Command::List => list(&profile::names(&context.home)?, false, context)?,
        Command::Check(named) => {
            list(&chosen(named).map_or_else(|| profile::names(&context.home), |name| Ok(vec![name]))?, true, context)?
        }
        Command::Show(named) => {
            show(&profile::load(&context.home, chosen(named).as_deref().unwrap_or(profile::DEFAULT))?, context)?
        }
        Command::Reset(named) => {
            let name = chosen(named)
                .ok_or_else(|| Code::Usage.because("Name the vendor to reset, as in `web-ai vendors reset NAME`."))?;
            (Vec::new(), reset(&name, context)?)
        }
    };
    Ok(context.outcome(true, Listing { vendors }, text))
}

fn list(names: &[String], is_strict: bool, context: &Context) -> Result<(Vec<Vendor>, String)> {
    let (mut vendors, mut faults) = (Vec::new(), Vec::new());
    for name in names {
        let profile = profile::load(&context.home, name);
        vendors.push(describe(name, profile.as_ref().ok(), context)?);
        faults.extend(profile.err());
    }
    let fatal = (is_strict && !faults.is_empty()).then(|| faults.remove(0));
    context.warn(faults.iter().map(Warning::from));
    let row = |vendor: &Vendor| {
        let layouts: Vec<&str> = vendor.layouts.iter().map(|layout| layout.name.as_str()).collect();
        vec![
            vendor.name.clone(),
            if vendor.valid { "ok" } else { "invalid" }.into(),
            layouts.join(", "),
            vendor.user_profile.clone().unwrap_or_default(),
        ]
    };
    let text = table(vendors.iter().map(row));
    fatal.map_or(Ok((vendors, text)), Err)
}

fn show(profile: &Profile, context: &Context) -> Result<(Vec<Vendor>, String)> {
    let built_in_source = profile::built_in_source(&profile.name);
    let own =
        profile.user_file.as_ref().map(|(path, text)| format!("# Your file, tried first: {}\n{text}", path.display()));
    let text = built_in_source.map(str::to_owned).into_iter().chain(own).collect::<Vec<_>>().join("\n");
    let user_source = profile.user_file.as_ref().map(|(_, text)| text.clone());
    Ok((vec![Vendor { built_in_source, user_source, ..describe(&profile.name, Some(profile), context)? }], text))
}

/// Nothing that a person wrote is deleted, an earlier backup included.
fn reset(name: &str, context: &Context) -> Result<String> {
    let path = profile::user_path(&context.home, name)?;
    if !path.exists() && !path.is_symlink() {
        return Ok(format!("{name} has no file of yours.\n"));
    }
    let mut backup = path.with_extension("toml.bak");
    for number in 2.. {
        if !backup.exists() {
            break;
        }
        backup = path.with_extension(format!("toml.bak{number}"));
    }
    std::fs::rename(&path, &backup).map_err(|cause| state_io(&path, cause))?;
    Ok(format!("Moved your file to {}.\n", backup.display()))
}
