//! The secret for callbacks, and the signature of the Standard Webhooks specification.

use std::path::{Path, PathBuf};
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use ring::hmac;

use crate::engine::{self, Engine};
use crate::store::facts;
use crate::{private_file, runner, secrets};

const VARIABLE: &str = "CREWLINE_CALLBACK_SECRET";
const PREFIX: &str = "whsec_";
/// The specification's least.
const SHORTEST_KEY: usize = 24;

#[derive(Debug, thiserror::Error)]
pub enum BadSecret {
    #[error(
        "{0} must be `whsec_` and then at least 24 bytes in base64. Make one with: echo whsec_$(openssl rand -base64 32)"
    )]
    Shape(String),
    #[error("{path} can't be used: {1}", path = .0.display())]
    File(PathBuf, io::Error),
}

#[derive(Clone)]
pub struct Signer {
    secret: String,
    key: hmac::Key,
    /// `None` if the secret came from the environment.
    file: Option<PathBuf>,
}

impl Signer {
    /// From the environment, or else from `file`, which is written if it is missing.
    pub fn load(file: &Path) -> Result<Self, BadSecret> {
        runner::withhold(VARIABLE);
        if let Some(secret) = crate::environment::variable(VARIABLE) {
            return Self::with(&secret, None).ok_or_else(|| BadSecret::Shape(VARIABLE.into()));
        }
        let secret = match fs::read_to_string(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let secret = format!("{PREFIX}{}\n", BASE64_STANDARD.encode(rand::random::<[u8; 32]>()));
                private_file::write(file, &secret).map(|()| secret)
            }
            read => read,
        };
        let secret = secret.map_err(|error| BadSecret::File(file.into(), error))?;
        Self::with(&secret, Some(file.into())).ok_or_else(|| BadSecret::Shape(file.display().to_string()))
    }

    fn with(secret: &str, file: Option<PathBuf>) -> Option<Self> {
        let secret = secret.trim_start_matches('\u{feff}').trim();
        let encoded = secret.strip_prefix(PREFIX)?;
        secrets::remember(encoded);
        let key = BASE64_STANDARD.decode(encoded).ok().filter(|key| key.len() >= SHORTEST_KEY)?;
        Some(Self { secret: secret.into(), key: hmac::Key::new(hmac::HMAC_SHA256, &key), file })
    }

    /// Any replica may send any callback, so all take up the secret that the first one wrote.
    pub(super) async fn shared(&self, engine: &Engine) -> engine::Result<Self> {
        let Some(file) = self.file.as_ref().filter(|_| engine.store.is_shared()) else { return Ok(self.clone()) };
        let agree = async |op: &mut engine::Op| {
            let stored = facts::callback_secret().get(&mut op.tx).await?;
            let agreed =
                stored.and_then(|secret| Self::with(&secret, self.file.clone())).unwrap_or_else(|| self.clone());
            facts::callback_secret().set(&mut op.tx, &agreed.secret).await?;
            Ok(agreed)
        };
        let agreed = engine.operate(agree).await?;
        if agreed.secret != self.secret
            && let Err(error) = private_file::write(file, &format!("{}\n", agreed.secret))
        {
            tracing::warn!(%error, "{} could not be given the secret that the replicas share", file.display());
        }
        Ok(agreed)
    }

    pub(super) fn sign(&self, id: &str, timestamp: i64, body: &str) -> String {
        format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(&self.key, format!("{id}.{timestamp}.{body}").as_bytes())))
    }
}
