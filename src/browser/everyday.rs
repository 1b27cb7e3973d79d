//! Tells the data folder of a person's own browser from one that web-ai may start a browser on.

use std::path::{Path, PathBuf};

use super::address::PORT_FILE;
use super::singleton::LAST_VERSION;
use super::switch::SETTINGS;

/// How the default data folders of Chrome and its relatives begin, below the system's folder for settings.
const MAKERS: [&str; 10] = [
    "google-chrome",
    "google/chrome",
    "chromium",
    "microsoft-edge",
    "microsoft edge",
    "microsoft/edge",
    "bravesoftware/",
    "vivaldi",
    "opera",
    "com.operasoftware.",
];
/// Those folders on Linux, in a Flatpak, in a snap, on macOS and on Windows.
const SETTINGS_FOLDERS: [&str; 6] =
    ["/.config/", "/config/", "/common/", "/application support/", "/appdata/local/", "/appdata/roaming/"];

/// The name decides, and not this machine's home folder, since WSL and containers see another system's browser.
pub fn is_default_folder(folder: &Path) -> bool {
    let is_makers = |rest: &str| MAKERS.iter().any(|maker| rest.starts_with(maker)) && is_whole_name(rest);
    let path = folder.to_string_lossy().replace('\\', "/").to_lowercase();
    let is_named_so =
        SETTINGS_FOLDERS.iter().any(|base| path.rsplit_once(base).is_some_and(|(_, rest)| is_makers(rest)));
    // The settings folder may have been moved, or the data folder may be a link to another disk.
    let moved = ["CHROME_CONFIG_HOME", "XDG_CONFIG_HOME"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let mut bases = moved.chain(std::env::home_dir().map(|home| home.join(".config")));
    let leads_here = |base: PathBuf| {
        let is_child = folder.parent() == base.canonicalize().ok().as_deref();
        (is_child && path.rsplit('/').next().is_some_and(is_makers))
            || MAKERS.iter().any(|maker| base.join(maker).canonicalize().is_ok_and(|real| real == folder))
    };
    is_named_so || bases.any(leads_here)
}

/// `chromium` and `google-chrome-beta` are defaults; `chromium-for-work` is somebody's own choice.
fn is_whole_name(rest: &str) -> bool {
    let name = rest.trim_end_matches("/user data").rsplit('/').next().unwrap_or(rest);
    let known = "google chrome chromium microsoft edge brave browser vivaldi opera com.operasoftware.opera \
                 stable beta dev unstable canary sxs nightly snapshot";
    name.split(['-', ' ']).all(|word| known.split_whitespace().any(|known| known == word))
}

/// A default folder, or any that a browser has used without web-ai having started it there.
pub fn is_a_persons(folder: &Path) -> bool {
    is_default_folder(folder)
        || ([SETTINGS, LAST_VERSION].iter().any(|name| folder.join(name).exists()) && !was_started_by_us(folder))
}

/// Whether a browser has used the folder as its data folder.
pub fn holds_data(folder: &Path) -> bool {
    [SETTINGS, PORT_FILE].iter().any(|name| folder.join(name).exists())
}

/// It stays in each folder on which web-ai has started a browser.
pub(super) const LAUNCH_LOCK: &str = "web-ai-launch.lock";

/// Whether web-ai has ever started a browser on this folder.
pub fn was_started_by_us(folder: &Path) -> bool {
    folder.join(LAUNCH_LOCK).exists()
}

/// A browser on its default folder is the person's, even if web-ai once started it there.
pub fn is_ours(folder: &Path) -> bool {
    was_started_by_us(folder) && !is_default_folder(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_folders_are_known_on_every_system() {
        for folder in [
            "/home/a/.config/google-chrome-beta",
            "/home/a/snap/chromium/common/chromium",
            "/home/a/.var/app/com.brave.Browser/config/BraveSoftware/Brave-Browser",
            "/Users/a/Library/Application Support/Google/Chrome",
            "/Users/a/Library/Application Support/Microsoft Edge",
            r"C:\Users\a\AppData\Local\Google\Chrome SxS\User Data",
            "/mnt/c/Users/a/AppData/Local/Microsoft/Edge/User Data",
        ] {
            assert!(is_default_folder(Path::new(folder)), "{folder}");
        }
        for folder in ["/home/a/chromium", "/home/a/.config/chromium-work", "/home/a/.local/share/web-ai/chrome"] {
            assert!(!is_default_folder(Path::new(folder)), "{folder}");
        }
    }
}
