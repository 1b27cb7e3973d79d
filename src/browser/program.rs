//! Finds the browser's program and its default data folder, and knows which folders a snap or a Flatpak can use.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::fault::launch_failed;
use crate::base::error::Result;

struct Brand {
    name: &'static str,
    /// Its default data folder on Linux, macOS and Windows, below each system's folder for settings.
    data_folders: [&'static str; 3],
    commands: &'static [&'static str],
    macos_app: &'static str,
    windows_file: &'static str,
    flatpak: &'static str,
}

/// The first that is installed is used.
static BRANDS: [Brand; 4] = [
    Brand {
        name: "Chrome",
        data_folders: ["google-chrome", "Google/Chrome", r"Google\Chrome\User Data"],
        commands: &["google-chrome", "google-chrome-stable"],
        macos_app: "Google Chrome",
        windows_file: r"Google\Chrome\Application\chrome.exe",
        flatpak: "com.google.Chrome",
    },
    Brand {
        name: "Chromium",
        data_folders: ["chromium", "Chromium", r"Chromium\User Data"],
        commands: &["chromium", "chromium-browser"],
        macos_app: "Chromium",
        windows_file: r"Chromium\Application\chrome.exe",
        flatpak: "org.chromium.Chromium",
    },
    Brand {
        name: "Edge",
        data_folders: ["microsoft-edge", "Microsoft Edge", r"Microsoft\Edge\User Data"],
        commands: &["microsoft-edge", "microsoft-edge-stable"],
        macos_app: "Microsoft Edge",
        windows_file: r"Microsoft\Edge\Application\msedge.exe",
        flatpak: "com.microsoft.Edge",
    },
    Brand {
        name: "Brave",
        data_folders: [
            "BraveSoftware/Brave-Browser",
            "BraveSoftware/Brave-Browser",
            r"BraveSoftware\Brave-Browser\User Data",
        ],
        commands: &["brave-browser", "brave"],
        macos_app: "Brave Browser",
        windows_file: r"BraveSoftware\Brave-Browser\Application\brave.exe",
        flatpak: "com.brave.Browser",
    },
];
const FLATPAK_COMMANDS: &str = "flatpak/exports/bin";
const LONGEST_WRAPPER: u64 = 8192;

impl Brand {
    fn places(&self) -> Vec<PathBuf> {
        let home = std::env::home_dir();
        let mut places: Vec<PathBuf> = self.commands.iter().filter_map(|name| which::which(name).ok()).collect();
        let app = format!("Applications/{0}.app/Contents/MacOS/{0}", self.macos_app);
        places.extend(home.iter().map(PathBuf::as_path).chain([Path::new("/")]).map(|root| root.join(&app)));
        let windows_roots =
            ["PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"].into_iter().filter_map(std::env::var_os);
        places.extend(windows_roots.map(|root| Path::new(&root).join(self.windows_file)));
        let flatpak_roots = home.map(|home| home.join(".local/share")).into_iter().chain([PathBuf::from("/var/lib")]);
        places.extend(flatpak_roots.map(|root| root.join(FLATPAK_COMMANDS).join(self.flatpak)));
        places
    }

    fn default_folders(&self) -> Vec<PathBuf> {
        let [linux, macos, windows] = self.data_folders;
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let mut folders: Vec<PathBuf> = variable("LOCALAPPDATA").map(|local| local.join(windows)).into_iter().collect();
        if let Some(home) = std::env::home_dir() {
            let moved = variable("CHROME_CONFIG_HOME").or_else(|| variable("XDG_CONFIG_HOME"));
            let snap = home.join("snap").join(self.name.to_lowercase());
            folders.extend([
                moved.unwrap_or_else(|| home.join(".config")).join(linux),
                snap.join("common").join(linux),
                snap.join("current/.config").join(linux),
                home.join(".var/app").join(self.flatpak).join("config").join(linux),
                home.join("Library/Application Support").join(macos),
            ]);
        }
        folders
    }
}

/// The default data folders that exist on this machine, each with its browser's name.
pub fn default_folders() -> Vec<(&'static str, PathBuf)> {
    let of_brand = |brand: &'static Brand| brand.default_folders().into_iter().map(|folder| (brand.name, folder));
    BRANDS.iter().flat_map(of_brand).filter(|(_, folder)| folder.is_dir()).collect()
}

/// `WEB_AI_CHROME`, else the program that was `used_before` on a folder, else the first one installed.
/// Another brand could not read the sign-ins that the folder holds.
pub fn find(used_before: Option<&Path>) -> Result<PathBuf> {
    if let Some(named) = std::env::var_os("WEB_AI_CHROME").filter(|path| !path.is_empty()) {
        // One that cannot be found fails when it is started, with the system's reason.
        return Ok(which::which(&named).unwrap_or_else(|_| named.into()));
    }
    let mut candidates = used_before.map(Path::to_owned).into_iter().chain(BRANDS.iter().flat_map(Brand::places));
    candidates.find(|path| path.is_file()).ok_or_else(|| {
        let message =
            "No Chrome, Chromium, Edge or Brave was found; install one, or set WEB_AI_CHROME to its program file.";
        launch_failed(message.into())
    })
}

/// A snap or a Flatpak. It has a `/tmp` of its own and is kept out of hidden folders, web-ai's among them.
pub struct Confinement {
    /// The folder that both it and we can use.
    pub shared_folder: PathBuf,
    /// A snap can also use the folders here that are not hidden.
    snap_home: Option<PathBuf>,
}

impl Confinement {
    pub fn of(program: &Path) -> Option<Self> {
        let home = std::env::home_dir()?.canonicalize().ok()?;
        if program.parent()?.ends_with(FLATPAK_COMMANDS) {
            let shared_folder = home.join(".var/app").join(program.file_name()?).join("data");
            return Some(Self { shared_folder, snap_home: None });
        }
        let shared_folder = home.join("snap").join(snap_name(program)?).join("common");
        Some(Self { shared_folder, snap_home: Some(home) })
    }

    pub fn can_use(&self, folder: &Path) -> bool {
        let is_open_to_snaps = |home: &PathBuf| match folder.strip_prefix(home) {
            Ok(inside) => !inside.to_string_lossy().starts_with('.'),
            Err(_) => ["/media", "/mnt", "/run/media"].iter().any(|drives| folder.starts_with(drives)),
        };
        let is_its_own = self.shared_folder.parent().is_some_and(|own| folder.starts_with(own));
        is_its_own || self.snap_home.as_ref().is_some_and(is_open_to_snaps)
    }
}

/// A snap's command is a link to the program `snap`. Ubuntu's `chromium-browser` is a script that runs such a link.
fn snap_name(program: &Path) -> Option<String> {
    if program.canonicalize().ok()?.ends_with("snap") {
        return Some(program.file_name()?.to_str()?.to_owned());
    }
    let mut script = String::new();
    std::fs::File::open(program).ok()?.take(LONGEST_WRAPPER).read_to_string(&mut script).ok()?;
    let command = script.lines().find_map(|line| line.trim().strip_prefix("exec /snap/bin/"))?;
    command.split_whitespace().next().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ubuntus_wrapper_is_known_as_a_snap() {
        let folder = tempfile::tempdir().unwrap();
        let script = folder.path().join("chromium-browser");
        std::fs::write(
            &script,
            "#!/bin/sh\nif ! [ -x /snap/bin/chromium ]; then exit 1; fi\nexec /snap/bin/chromium \"$@\"\n",
        )
        .unwrap();
        assert_eq!(snap_name(&script).as_deref(), Some("chromium"));
        std::fs::write(&script, "#!/bin/sh\nexec /usr/lib/chromium/chromium \"$@\"\n").unwrap();
        assert_eq!(snap_name(&script), None);
    }

    #[test]
    fn a_confined_browser_has_few_folders() {
        let snap =
            Confinement { shared_folder: "/home/a/snap/chromium/common".into(), snap_home: Some("/home/a".into()) };
        let flatpak = Confinement::of(Path::new("/var/lib/flatpak/exports/bin/com.google.Chrome")).unwrap();
        for (folder, is_usable) in
            [("/home/a/work/.chrome", true), ("/mnt/disk/c", true), ("/home/a/.local/c", false), ("/tmp/c", false)]
        {
            assert_eq!(snap.can_use(Path::new(folder)), is_usable, "{folder}");
            assert!(!flatpak.can_use(Path::new(folder)));
        }
        assert!(flatpak.shared_folder.ends_with(".var/app/com.google.Chrome/data"));
        assert!(flatpak.can_use(&flatpak.shared_folder.join("c")));
    }
}
