//! Reads a platform file.

use crate::format::VERSION;
use crate::{Gpu, Peer, Platform};
use scopewise_program::InputError;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use std::collections::BTreeSet;
use toml::Spanned;

/// Read first, so that a newer file is refused for its version and not for its keys.
#[derive(Deserialize)]
struct Header {
    format: Option<Spanned<i64>>,
}

/// Where the tables are, for errors about more than one value.
#[derive(Deserialize)]
struct Positions {
    #[serde(default)]
    gpu: Vec<Spanned<IgnoredAny>>,
    #[serde(default)]
    peer: Vec<Spanned<PeerPositions>>,
}

#[derive(Deserialize)]
struct PeerPositions {
    from: Spanned<usize>,
    to: Spanned<usize>,
}

impl Platform {
    /// Reads the text of a platform file.
    pub fn parse(text: &str) -> Result<Platform, InputError> {
        let at = |offset, message: String| InputError::at(line(text, offset), message);
        let Some(format) = read::<Header>(text)?.format else {
            return Err(InputError::at(1, "the platform file does not give its format")
                .help(format!("start it with `format = {VERSION}`")));
        };
        if *format.get_ref() != VERSION {
            let message = format!("this scopewise reads platform format {VERSION}, not {}", format.get_ref());
            return Err(at(format.span().start, message));
        }
        let (platform, positions) = (read::<Platform>(text)?, read::<Positions>(text)?);
        if platform.gpus.is_empty() {
            return Err(InputError::at(1, "the platform has no GPU").help("add a `[[gpu]]` table for each"));
        }
        for (gpu, position) in platform.gpus.iter().zip(&positions.gpu) {
            gpu.contradiction().map_or(Ok(()), |message| Err(at(position.span().start, message)))?;
        }
        let mut pairs = BTreeSet::new();
        for (peer, position) in platform.peers.iter().zip(&positions.peer) {
            let (start, PeerPositions { from, to }) = (position.span().start, position.get_ref());
            let last = platform.gpus.len() - 1;
            if let Some(end) = [from, to].into_iter().find(|end| *end.get_ref() > last) {
                let message = format!("there is no GPU {}: the platform's last is GPU {last}", end.get_ref());
                return Err(at(end.span().start, message));
            }
            if peer.from == peer.to {
                return Err(at(to.span().start, format!("GPU {} cannot be its own peer", peer.to)));
            }
            if !pairs.insert((peer.from, peer.to)) {
                return Err(at(start, format!("the link from GPU {} to GPU {} is given twice", peer.from, peer.to)));
            }
            peer.contradiction().map_or(Ok(()), |message| Err(at(start, message)))?;
        }
        Ok(platform)
    }
}

impl Gpu {
    fn contradiction(&self) -> Option<String> {
        let both = self.host_native_atomic_supported? && self.only_partial_host_native_atomic_supported?;
        both.then(|| all_and_some("host_native_atomic_supported"))
    }
}

impl Peer {
    fn contradiction(&self) -> Option<String> {
        let both = self.native_atomic_supported? && self.only_partial_native_atomic_supported?;
        both.then(|| all_and_some("native_atomic_supported"))
    }
}

fn all_and_some(key: &str) -> String {
    format!("`{key}` and `only_partial_{key}` cannot both be true")
}

fn read<T: DeserializeOwned>(text: &str) -> Result<T, InputError> {
    toml::from_str(text).map_err(|error| {
        let line = error.span().map_or(1, |span| line(text, span.start));
        let message = error.message().trim_end();
        match message.strip_prefix("unknown field").and_then(|rest| rest.rsplit_once(", expected ")) {
            Some((key, known)) => InputError::at(line, format!("unknown key{key}")).help(format!("use {known}")),
            None => InputError::at(line, message.replacen("missing field", "missing key", 1)),
        }
    })
}

fn line(text: &str, offset: usize) -> u32 {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u32 + 1
}
