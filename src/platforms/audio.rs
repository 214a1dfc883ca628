//! Tells audio formats apart by their first bytes, since a `speak` command names none.

/// Chat apps choose a player by the extension.
pub fn file_name(audio: &[u8]) -> &'static str {
    match audio {
        [b'O', b'g', b'g', b'S', ..] => "voice.ogg",
        [b'I', b'D', b'3', ..] | [0xff, 0xe2 | 0xe3 | 0xf2 | 0xf3 | 0xfa | 0xfb, ..] => "voice.mp3",
        [_, _, _, _, b'f', b't', b'y', b'p', ..] => "voice.m4a",
        [b'R', b'I', b'F', b'F', ..] => "voice.wav",
        [b'f', b'L', b'a', b'C', ..] => "voice.flac",
        [b'F', b'O', b'R', b'M', ..] => "voice.aiff",
        _ => "voice",
    }
}

/// An Ogg file may hold Vorbis instead.
pub fn is_opus(audio: &[u8]) -> bool {
    audio.starts_with(b"OggS") && audio.get(28..36) == Some(b"OpusHead")
}

/// The length of an Ogg/Opus recording: its last page counts the samples, always at 48 kHz.
pub fn opus_seconds(audio: &[u8]) -> Option<f64> {
    let last_page = audio.windows(5).rposition(|bytes| bytes == b"OggS\0").filter(|_| is_opus(audio))?;
    let samples = i64::from_le_bytes(*audio.get(last_page + 6..)?.first_chunk()?);
    (samples > 0).then(|| samples as f64 / 48_000.0)
}
