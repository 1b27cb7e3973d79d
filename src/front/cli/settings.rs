//! The settings that a flag, a variable or `config.toml` can give, which win in that order. `config show` lists them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::duration;
use crate::base::error::{Code, Result};
use crate::service::config::{Config, Origin, Setting, VendorConfig};
use crate::service::{BrowserId, Healing};

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Globals {
    /// chatgpt, gemini, grok, muse, claude or a profile of your own; a prompt can go to several, as a/MODEL,b [default: the session's, else WEB_AI_VENDOR, else config.toml, else chatgpt]
    #[arg(long, global = true, value_name = "NAME")]
    pub vendor: Option<String>,
    /// Chrome's debugging address: PORT, HOST:PORT, http://… or ws://… [env: WEB_AI_CDP]
    #[arg(long, global = true, value_name = "ADDRESS")]
    cdp: Option<String>,
    /// Chrome's data folder [env: WEB_AI_USER_DATA_DIR]
    #[arg(long, global = true, value_name = "DIR")]
    user_data_dir: Option<PathBuf>,
    /// Limit for the whole command, or for each request to a server; never ends a session [default: 20m where an answer or a person is awaited, else 5m]
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration::parse)]
    timeout: Option<Duration>,
    /// Print exactly one JSON object, also on failure
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Clone, clap::Args)]
pub struct Heal {
    /// Fail on a redesigned page, instead of mending its profile
    #[arg(long, overrides_with = "heal")]
    no_heal: bool,
    /// Mend it although config.toml says not to
    #[arg(long, overrides_with = "no_heal")]
    heal: bool,
}

/// Each is `None` where nothing has set it.
pub struct Settings {
    /// `--vendor`, as it was written.
    pub vendors: Option<String>,
    pub default_vendor: Option<Setting<String>>,
    pub browser: Option<Setting<BrowserId>>,
    pub timeout: Option<Setting<Duration>>,
    pub healing: Option<Setting<Healing>>,
    pub of_vendors: BTreeMap<String, VendorConfig>,
}

pub fn vendor_name(text: &str) -> String {
    text.trim().to_lowercase()
}

impl Settings {
    /// `--vendor` has more than one vendor's name.
    pub fn has_vendor_list(&self) -> bool {
        self.vendors.as_ref().is_some_and(|vendors| vendors.contains([',', '/']))
    }

    pub fn of(globals: &Globals, heal: Option<&Heal>, config: Config) -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let vendor = variable("WEB_AI_VENDOR").map(|name| vendor_name(&name.to_string_lossy()));
        let vendor = vendor.filter(|name| !name.is_empty());
        let by_flag = browser(
            globals.cdp.as_deref(),
            globals.user_data_dir.as_deref(),
            ["--cdp", "--user-data-dir"].map(Origin::Flag),
        );
        let by_variable = || {
            let address = variable("WEB_AI_CDP").map(|text| text.to_string_lossy().into_owned());
            let folder = variable("WEB_AI_USER_DATA_DIR").map(PathBuf::from);
            browser(address.as_deref(), folder.as_deref(), ["WEB_AI_CDP", "WEB_AI_USER_DATA_DIR"].map(Origin::Variable))
        };
        let healing = match heal {
            Some(Heal { no_heal: true, .. }) => {
                Some(Setting { value: Healing::Off, origin: Origin::Flag("--no-heal") })
            }
            Some(Heal { heal: true, .. }) => Some(Setting { value: Healing::On, origin: Origin::Flag("--heal") }),
            _ => config.healing,
        };
        Ok(Self {
            vendors: globals.vendor.clone(),
            default_vendor: vendor
                .map(|value| Setting { value, origin: Origin::Variable("WEB_AI_VENDOR") })
                .or(config.vendor),
            browser: by_flag.or_else(by_variable).transpose()?.or(config.browser),
            timeout: globals
                .timeout
                .map(|value| Setting { value, origin: Origin::Flag("--timeout") })
                .or(config.timeout),
            healing,
            of_vendors: config.vendors,
        })
    }
}

fn browser(
    address: Option<&str>,
    folder: Option<&Path>,
    [of_address, of_folder]: [Origin; 2],
) -> Option<Result<Setting<BrowserId>>> {
    let (id, origin) = match (address, folder) {
        (Some(_), Some(_)) => {
            let message = "Both a debugging address and a data folder are set; give --cdp or --user-data-dir alone.";
            return Some(Err(Code::Usage.because(message)));
        }
        (Some(address), None) => (BrowserId::from_address(address), of_address),
        (None, Some(folder)) => (BrowserId::from_data_dir(folder), of_folder),
        (None, None) => return None,
    };
    Some(id.map(|value| Setting { value, origin }))
}
