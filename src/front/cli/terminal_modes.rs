//! The modes of the terminal that `chat` reads from.

#[cfg(unix)]
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};

/// Dropping it puts back the modes that the terminal had when it was made. A Windows console needs none of this.
pub struct SavedModes(#[cfg(unix)] Termios);

impl SavedModes {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self(
            #[cfg(unix)]
            tcgetattr(std::io::stdin())?,
        ))
    }

    /// An echo of a line that is typed ahead would move the cursor under the answer that is being drawn.
    pub fn without_echo() -> std::io::Result<Self> {
        let saved = Self::new()?;
        #[cfg(unix)]
        {
            let mut quiet = saved.0.clone();
            quiet.local_modes.remove(LocalModes::ECHO);
            tcsetattr(std::io::stdin(), OptionalActions::Now, &quiet)?;
        }
        Ok(saved)
    }
}

#[cfg(unix)]
impl Drop for SavedModes {
    fn drop(&mut self) {
        // It fails only if the terminal has gone.
        tcsetattr(std::io::stdin(), OptionalActions::Now, &self.0).ok();
    }
}
