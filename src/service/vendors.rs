//! Inspecting, checking and resetting vendor profiles.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::Service;
use crate::base::caller::Caller;
use crate::base::error::{Error, Result};
use crate::base::home::state_io;
use crate::base::warning::Warning;
use crate::profile::{self, Profile};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Vendor {
    pub name: String,
    pub built_in: bool,
    /// The path of the user's file, if there is one.
    pub user_profile: Option<String>,
    pub valid: bool,
    pub layouts: Vec<LayoutNote>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub built_in_source: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_source: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct LayoutNote {
    pub name: String,
    pub evidence: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    pub vendors: Vec<Vendor>,
}

pub struct Reset {
    pub backup: PathBuf,
    /// A learned site has its profile back as it was before it healed.
    pub is_restored: bool,
}

impl Service {
    pub fn vendor_names(&self) -> Result<Vec<String>> {
        profile::names(&self.home)
    }

    /// The built-in vendors, then the user's own. An invalid profile is a warning.
    pub fn list_vendors(&self, caller: &Caller) -> Result<Listing> {
        let (listing, faults) = self.load_each(&profile::names(&self.home)?)?;
        caller.warn_all(faults.iter().map(Warning::from));
        Ok(listing)
    }

    /// Checks one profile, or all. The first invalid one is the error, and any others are warnings.
    pub fn check_vendors(&self, caller: &Caller, name: Option<String>) -> Result<Listing> {
        let names = name.map_or_else(|| profile::names(&self.home), |name| Ok(vec![name]))?;
        let (listing, faults) = self.load_each(&names)?;
        caller.warn_all(faults.iter().skip(1).map(Warning::from));
        faults.into_iter().next().map_or(Ok(listing), Err)
    }

    /// A vendor with the text of its built-in profile and of the user's file.
    pub fn show_vendor(&self, name: Option<&str>) -> Result<Vendor> {
        let profile = profile::load(&self.home, name.unwrap_or(profile::DEFAULT))?;
        Ok(Vendor {
            built_in_source: profile::built_in_source(&profile.name),
            user_source: profile.user_file.as_ref().map(|(_, text)| text.clone()),
            ..self.describe(&profile.name, Some(&profile))?
        })
    }

    /// Moves the user's file aside, if there is one. No earlier backup is overwritten.
    pub fn reset_vendor(&self, name: &str) -> Result<Option<Reset>> {
        let path = profile::user_path(&self.home, name)?;
        if !path.exists() && !path.is_symlink() {
            return Ok(None);
        }
        let backup = profile::edit::backup_path(&path);
        std::fs::rename(&path, &backup).map_err(|cause| state_io(&path, cause))?;
        let unhealed = profile::edit::unhealed_path(&path);
        let is_restored = unhealed.is_file();
        if is_restored {
            std::fs::rename(&unhealed, &path).map_err(|cause| state_io(&unhealed, cause))?;
        }
        Ok(Some(Reset { backup, is_restored }))
    }

    fn load_each(&self, names: &[String]) -> Result<(Listing, Vec<Error>)> {
        let (mut vendors, mut faults) = (Vec::new(), Vec::new());
        for name in names {
            let profile = profile::load(&self.home, name);
            vendors.push(self.describe(name, profile.as_ref().ok())?);
            faults.extend(profile.err());
        }
        Ok((Listing { vendors }, faults))
    }

    fn describe(&self, name: &str, profile: Option<&Profile>) -> Result<Vendor> {
        let path = profile::user_path(&self.home, name)?;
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
}
