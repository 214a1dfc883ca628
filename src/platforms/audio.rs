//! Tells audio formats apart by their first bytes, since a `speak` command names none.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Opus,
    Mp3,
    M4a,
    Vorbis,
    Wav,
    Flac,
    Aiff,
    Unknown,
}

impl Format {
    pub fn of(audio: &[u8]) -> Self {
        match audio {
            [b'O', b'g', b'g', b'S', ..] if audio.get(28..36) == Some(b"OpusHead") => Self::Opus,
            [b'O', b'g', b'g', b'S', ..] => Self::Vorbis,
            [b'I', b'D', b'3', ..] | [0xff, 0xe2 | 0xe3 | 0xf2 | 0xf3 | 0xfa | 0xfb, ..] => Self::Mp3,
            [_, _, _, _, b'f', b't', b'y', b'p', ..] => Self::M4a,
            [b'R', b'I', b'F', b'F', ..] => Self::Wav,
            [b'f', b'L', b'a', b'C', ..] => Self::Flac,
            [b'F', b'O', b'R', b'M', ..] => Self::Aiff,
            _ => Self::Unknown,
        }
    }

    /// Chat apps choose a player by the extension.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Opus | Self::Vorbis => "voice.ogg",
            Self::Mp3 => "voice.mp3",
            Self::M4a => "voice.m4a",
            Self::Wav => "voice.wav",
            Self::Flac => "voice.flac",
            Self::Aiff => "voice.aiff",
            Self::Unknown => "voice",
        }
    }
}

/// The length of an Ogg/Opus recording: its last page counts the samples, always at 48 kHz.
pub fn opus_seconds(audio: &[u8]) -> Option<f64> {
    let last_page =
        audio.windows(5).rposition(|bytes| bytes == b"OggS\0").filter(|_| Format::of(audio) == Format::Opus)?;
    let samples = i64::from_le_bytes(*audio.get(last_page + 6..)?.first_chunk()?);
    (samples > 0).then(|| samples as f64 / 48_000.0)
}
