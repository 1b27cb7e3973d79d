//! The layouts of the simulated sites.

pub struct Layout {
    /// Its name in the simulated sites.
    pub skin: &'static str,
    pub vendor: &'static str,
    /// Its name in the profile.
    pub name: &'static str,
    pub home: &'static str,
}

const fn layout(skin: &'static str, vendor: &'static str, name: &'static str, home: &'static str) -> Layout {
    Layout { skin, vendor, name, home }
}

pub const LAYOUTS: [Layout; 9] = [
    layout("shell", "chatgpt", "shell", "https://chatgpt.com/"),
    layout("classic", "chatgpt", "classic", "https://chatgpt.com/"),
    layout("guest", "chatgpt", "guest", "https://chatgpt.com/"),
    layout("gemini", "gemini", "2026-11", "https://gemini.google.com/app"),
    layout("grok", "grok", "2026-11", "https://grok.com/"),
    layout("grok-earlier", "grok", "earlier", "https://grok.com/"),
    layout("muse", "muse", "2026-11", "https://muse.ai/thread/new"),
    layout("claude", "claude", "2026-11", "https://claude.ai/new"),
    layout("x", "grok", "x.com", "https://x.com/i/grok"),
];

impl Layout {
    pub fn named(skin: &str) -> &'static Self {
        LAYOUTS.iter().find(|layout| layout.skin == skin).unwrap()
    }

    /// Every layout that takes prompts.
    pub fn writable() -> &'static [Self] {
        &LAYOUTS[..8]
    }

    /// What lets a guest ask in a browser that was signed in for an earlier case.
    pub fn guest_flag(&self) -> &'static [&'static str] {
        if self.skin == "guest" { &["--as-is"] } else { &[] }
    }

    pub fn host(&self) -> &'static str {
        self.home.split('/').nth(2).unwrap()
    }
}
