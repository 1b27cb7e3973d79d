//! Ctrl-C and SIGTERM.

use crate::base::caller::Interrupt;

#[cfg(unix)]
pub struct Interrupts(tokio::signal::unix::Signal, tokio::signal::unix::Signal);

#[cfg(unix)]
impl Interrupts {
    pub fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
    }

    pub async fn next(&mut self) -> Interrupt {
        tokio::select! {
            _ = self.0.recv() => Interrupt::User,
            _ = self.1.recv() => Interrupt::Terminate,
        }
    }
}

#[cfg(windows)]
pub struct Interrupts(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Interrupts {
    pub fn listen() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub async fn next(&mut self) -> Interrupt {
        self.0.recv().await;
        Interrupt::User
    }
}
