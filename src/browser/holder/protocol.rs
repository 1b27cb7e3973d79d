//! What a holder and its callers say to each other, beside the browser's messages.

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::Sha256;

use crate::browser::Loss;
use crate::browser::miss::Miss;
use crate::browser::transport::Event;

const NOTICE: &str = "Holder.notice";
/// A holder signs under this name, and a caller under its purpose, so that neither can echo the other.
pub const HOLDER: &str = "holder";

/// A caller's path is `/PURPOSE/CHALLENGE/PROOF`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Purpose {
    Use,
    Stop,
    StopIfIdle,
}

/// It travels as an event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Notice {
    /// The first message answers the caller's challenge.
    Proof(String),
    Ready,
    Failed(Miss),
    /// The holder does not stop, since it is not idle.
    InUse,
    Ended(Loss),
}

impl Notice {
    pub fn to_message(&self) -> String {
        json!({ "method": NOTICE, "params": self }).to_string()
    }

    pub fn of(event: &Event) -> Option<Self> {
        (event.method == NOTICE).then(|| Self::deserialize(&event.params).ok()).flatten()
    }
}

/// Each holder has a new one. It never leaves the record, so a stranger on a dead holder's port learns nothing.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secret(String);

pub fn random_word() -> std::io::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(std::io::Error::other)?;
    Ok(hex::encode(bytes))
}

impl Secret {
    pub fn generate() -> std::io::Result<Self> {
        random_word().map(Self)
    }

    fn signed(&self, signer: &str, challenge: &str) -> Hmac<Sha256> {
        let keyed = Hmac::<Sha256>::new_from_slice(self.0.as_bytes()).expect("HMAC takes a key of any length");
        keyed.chain_update(format!("{signer}/{challenge}"))
    }

    pub fn proof(&self, signer: &str, challenge: &str) -> String {
        hex::encode(self.signed(signer, challenge).finalize().into_bytes())
    }

    pub fn accepts(&self, signer: &str, challenge: &str, proof: &str) -> bool {
        hex::decode(proof).is_ok_and(|proof| self.signed(signer, challenge).verify_slice(&proof).is_ok())
    }
}
