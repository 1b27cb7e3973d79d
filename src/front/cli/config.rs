//! `config show`.

use std::time::Duration;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::Invocation;
use super::output::{Outcome, table};
use crate::base::error::Result;
use crate::service::config::{Origin, Setting};
use crate::service::{DEFAULT_VENDOR, Healing};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give each value with the flag, the variable or the line that it comes from
    #[command(after_help = "Examples:\n  web-ai config show")]
    Show,
}

#[derive(Serialize, JsonSchema)]
pub struct Shown {
    /// Where `config.toml` is, or would be.
    file: String,
    settings: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
struct Entry {
    /// As in the file.
    key: String,
    value: Value,
    /// A flag, a variable, `FILE:LINE` or `default`.
    origin: String,
}

fn entry<T>(key: &str, value: Value, setting: Option<&Setting<T>>) -> Entry {
    Entry { key: key.into(), value, origin: setting.map_or(&Origin::Default, |setting| &setting.origin).to_string() }
}

fn duration(duration: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX))
}

pub fn run(Command::Show: Command, invocation: &Invocation) -> Result<Outcome> {
    let Invocation { service, selection, settings, .. } = invocation;
    let flag = selection.vendor.clone().map(|value| Setting { value, origin: Origin::Flag("--vendor") });
    let vendor = flag.as_ref().or(settings.default_vendor.as_ref());
    let mut entries = vec![
        entry("vendor", json!(vendor.map_or(DEFAULT_VENDOR, |vendor| &vendor.value)), vendor),
        entry("browser", json!(service.browser_id(selection, None)?.as_given()), settings.browser.as_ref()),
        entry("timeout", json!(duration(invocation.timeout)), settings.timeout.as_ref()),
        entry("healing", json!(selection.healing == Healing::On), settings.healing.as_ref()),
    ];
    for (vendor, config) in &settings.of_vendors {
        for (key, label) in [("model", &config.model), ("effort", &config.effort)] {
            entries
                .extend(label.iter().map(|its| entry(&format!("vendors.{vendor}.{key}"), json!(its.value), Some(its))));
        }
    }
    let row = |Entry { key, value, origin }: &Entry| {
        vec![key.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned), origin.clone()]
    };
    let shown = Shown { file: service.config_path(), settings: entries };
    let text = format!("{}\nThe file is {}.\n", table(shown.settings.iter().map(row)), shown.file);
    Ok(invocation.success(shown, text))
}
