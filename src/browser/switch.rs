//! Chrome's own switch for debugging, behind which each connection needs the person's approval.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::singleton::LAST_VERSION;
use crate::base::home;

pub const PAGE: &str = "chrome://inspect/#remote-debugging";
pub const FIRST_VERSION: u32 = 144;
/// The switch takes this port unless the folder's port file names another.
pub const USUAL_PORT: u16 = 9222;
pub const SETTINGS: &str = "Local State";

/// Sets the switch for the browser's next start. The file also holds the key to its sign-ins, so the rest stays as it is.
pub fn set(folder: &Path, is_on: bool) -> io::Result<()> {
    let path = folder.join(SETTINGS);
    home::refuse_special_file(&path)?;
    let mut settings: BTreeMap<String, Box<RawValue>> =
        match fs::read(&path).map(|bytes| serde_json::from_slice(&bytes)) {
            Ok(Ok(settings)) => settings,
            // Chrome would do the same with a damaged one.
            Ok(Err(_)) => fs::rename(&path, path.with_extension("bad")).map(|()| BTreeMap::new())?,
            Err(cause) if cause.kind() == ErrorKind::NotFound => BTreeMap::new(),
            Err(cause) => return Err(cause),
        };
    let mut tools: Value = settings.get("devtools").map_or(Ok(Value::Null), |raw| serde_json::from_str(raw.get()))?;
    if (tools["remote_debugging"]["user-enabled"] == true) == is_on {
        return Ok(());
    }
    if !tools["remote_debugging"].is_object() {
        tools = if tools.is_object() { tools } else { json!({}) };
        tools["remote_debugging"] = json!({});
    }
    tools["remote_debugging"]["user-enabled"] = is_on.into();
    settings.insert("devtools".into(), to_raw_value(&tools)?);
    home::write_atomically(&path, &serde_json::to_string(&settings)?)
}

/// The version of the browser that last used the folder, if that is known and has no switch.
pub fn too_old(folder: &Path) -> Option<u32> {
    let version = fs::read_to_string(folder.join(LAST_VERSION)).ok()?;
    version.split('.').next()?.parse().ok().filter(|major| *major < FIRST_VERSION)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_switch_changes() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(SETTINGS);
        let settings = |is_on| {
            format!(
                r#"{{"devtools":{{"a":1,"remote_debugging":{{"user-enabled":{is_on}}}}},"os_crypt":{{"key":"\u003C\ud83d","n":1.10e30}}}}"#
            )
        };
        fs::write(&path, settings(false)).unwrap();
        for is_on in [true, false] {
            set(folder.path(), is_on).unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), settings(is_on));
        }
        for odd in [r#"{"devtools":3}"#, r#"{"devtools":{"remote_debugging":[]}}"#, "\0\0\0"] {
            fs::write(&path, odd).unwrap();
            set(folder.path(), true).unwrap();
            assert_eq!(
                fs::read_to_string(&path).unwrap(),
                r#"{"devtools":{"remote_debugging":{"user-enabled":true}}}"#
            );
        }
        assert_eq!(fs::read(folder.path().join("Local State.bad")).unwrap(), [0; 3]);
    }
}
