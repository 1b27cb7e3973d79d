//! `config.toml`: the defaults that flags and variables override. There is no such file per project, so that a cloned
//! repository cannot redirect prompts.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::Service;
use super::send::check_name;
use crate::base::duration;
use crate::base::error::Result;
use crate::base::home::expand_tilde;
use crate::base::toml_file::TomlFile;
use crate::browser::BrowserId;
use crate::profile;
use crate::turn::UsualModel;
use crate::turn::context::Healing;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    Flag(&'static str),
    Variable(&'static str),
    /// It holds `FILE:LINE`.
    File(String),
    Default,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Flag(name) | Self::Variable(name) => name,
            Self::File(place) => place,
            Self::Default => "default",
        })
    }
}

#[derive(Debug, Clone)]
pub struct Setting<T> {
    pub value: T,
    pub origin: Origin,
}

#[derive(Default)]
pub struct Config {
    pub vendor: Option<Setting<String>>,
    pub browser: Option<Setting<BrowserId>>,
    pub timeout: Option<Setting<Duration>>,
    pub healing: Option<Setting<Healing>>,
    pub vendors: BTreeMap<String, VendorConfig>,
}

pub struct VendorConfig {
    pub model: Option<Setting<String>>,
    pub effort: Option<Setting<String>>,
}

impl Config {
    pub fn usual_models(&self) -> BTreeMap<String, UsualModel> {
        let label = |setting: &Option<Setting<String>>| setting.as_ref().map(|setting| setting.value.clone());
        let usual = |config: &VendorConfig| UsualModel { model: label(&config.model), effort: label(&config.effort) };
        self.vendors.iter().map(|(vendor, config)| (vendor.clone(), usual(config))).collect()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    vendor: Option<Spanned<String>>,
    browser: Option<Spanned<TextOrNumber>>,
    timeout: Option<Spanned<TextOrNumber>>,
    healing: Option<Spanned<bool>>,
    #[serde(default)]
    vendors: BTreeMap<Spanned<String>, WrittenVendor>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `model` or `effort`")]
struct WrittenVendor {
    model: Option<Spanned<String>>,
    effort: Option<Spanned<String>>,
}

/// People write a port or a number of seconds without quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text or a whole number")]
enum TextOrNumber {
    Text(String),
    Number(u64),
}

impl TextOrNumber {
    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
        }
    }
}

impl Service {
    pub fn config(&self) -> Result<Config> {
        let Some(file) = TomlFile::read(&self.home.config(), "configuration")? else { return Ok(Config::default()) };
        let written: Written = file.parse()?;
        let label = |text: &String| check_name(text).map_err(str::to_owned);
        let mut vendors = BTreeMap::new();
        for (name, WrittenVendor { model, effort }) in written.vendors {
            let vendor = self.known_vendor(name.get_ref()).map_err(|why| file.fault(name.span(), &why))?;
            let config = VendorConfig { model: setting(&file, model, label)?, effort: setting(&file, effort, label)? };
            if vendors.insert(vendor, config).is_some() {
                return Err(file.fault(name.span(), "this vendor has two tables"));
            }
        }
        Ok(Config {
            vendor: setting(&file, written.vendor, |name| self.known_vendor(name))?,
            browser: setting(&file, written.browser, |value| browser(&value.text()))?,
            timeout: setting(&file, written.timeout, |value| duration::parse(&value.text()))?,
            healing: setting(&file, written.healing, |&is_on| Ok(if is_on { Healing::On } else { Healing::Off }))?,
            vendors,
        })
    }

    pub fn config_path(&self) -> String {
        self.home.config().display().to_string()
    }

    pub(super) fn known_vendor(&self, name: &str) -> Result<String, String> {
        let name = name.trim().to_lowercase();
        profile::user_path(&self.home, &name).map(|_| name).map_err(|error| error.message.clone())
    }
}

fn setting<W, T>(
    file: &TomlFile,
    written: Option<Spanned<W>>,
    check: impl Fn(&W) -> Result<T, String>,
) -> Result<Option<Setting<T>>> {
    let Some(written) = written else { return Ok(None) };
    let value = check(written.get_ref()).map_err(|why| file.fault(written.span(), &why))?;
    Ok(Some(Setting { value, origin: Origin::File(file.place(written.span())) }))
}

/// A relative folder would be another one in each working folder, so only a full path is a data folder.
fn browser(text: &str) -> Result<BrowserId, String> {
    let path = expand_tilde(text.as_ref()).map_err(|error| error.message.clone())?;
    let id = if path.is_absolute() { BrowserId::from_data_dir(&path) } else { BrowserId::from_address(text) };
    id.map_err(|error| format!("{}, or the full path of a data folder", error.message.trim_end_matches('.')))
}
