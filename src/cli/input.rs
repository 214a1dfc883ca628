//! Text from a flag, a file or standard input, and the options that every submission shares.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{CommandError, Result};
use crate::client::{Client, launch_folder};
use crate::consent::AgentClient;
use crate::domain::{CallbackUrl, FileId, Metadata, Platform, Priority, RequestId, limits};

#[derive(clap::Args)]
pub struct Placement {
    /// low makes no sound, normal rings outside quiet hours, and urgent always rings
    #[arg(long, ignore_case = true)]
    pub priority: Option<Priority>,
    /// Put it in the thread of this request
    #[arg(long, value_name = "ID")]
    pub thread: Option<RequestId>,
}

#[derive(clap::Args)]
pub struct Callback {
    /// Your own data, as a JSON object of up to 4 KiB. It comes back with the request, and no chat shows it
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Metadata>(text))]
    pub metadata: Option<Metadata>,
    /// Post each outcome to this address, which must lie under one of the team's `callbacks`
    #[arg(long, value_name = "URL", value_parser = |text: &str| CallbackUrl::try_from(text.to_owned()))]
    pub callback_url: Option<CallbackUrl>,
}

#[derive(clap::Args)]
pub struct Attachments {
    /// Send a file with it, of up to 20 MiB. Repeat it for each, up to 10
    #[arg(long = "attach", value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Attachments {
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub async fn upload(&self, speaker: &AgentClient) -> Result<Vec<FileId>> {
        Ok(speaker.client.upload(&speaker.team, &self.paths, launch_folder().as_deref()).await?)
    }

    /// To the team that the request is in.
    pub async fn upload_for(&self, client: &Client, request: &RequestId) -> Result<Vec<FileId>> {
        if self.is_empty() {
            return Ok(Vec::new());
        }
        Ok(client.upload(&client.request(request).await?.team, &self.paths, launch_folder().as_deref()).await?)
    }
}

#[derive(clap::Args)]
pub struct Body {
    /// The details, in Markdown
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "file")]
    body: Option<String>,
    /// Read the details from a file, or from standard input with -
    #[arg(long, short, value_name = "PATH")]
    file: Option<PathBuf>,
}

impl Body {
    pub fn optional(self) -> Result<Option<String>> {
        given(self.body, self.file.as_deref())
    }

    pub fn required(self) -> Result<String> {
        or_piped(self.optional()?, "with --body, with --file")
    }
}

#[derive(clap::Args)]
pub struct Words {
    /// The text, in Markdown
    #[arg(conflicts_with = "file", allow_hyphen_values = true, value_parser = not_a_flag)]
    text: Option<String>,
    /// Read the text from a file, or from standard input with -
    #[arg(long, short, value_name = "PATH")]
    file: Option<PathBuf>,
}

impl Words {
    pub fn optional(self) -> Result<Option<String>> {
        given(self.text, self.file.as_deref())
    }

    pub fn required(self) -> Result<String> {
        or_piped(self.optional()?, "as an argument, with --file")
    }
}

/// A Markdown list starts with a hyphen, and so does a mistyped flag, which must not be sent as the text.
fn not_a_flag(text: &str) -> std::result::Result<String, &'static str> {
    match text.strip_prefix('-').map(|rest| rest.trim_start_matches('-')) {
        Some("") => Err("to read standard input, write --file -"),
        Some(rest) if rest.starts_with(char::is_alphabetic) => {
            Err("there is no such option. If this is the text, give it with --file")
        }
        _ => Ok(text.into()),
    }
}

fn given(text: Option<String>, file: Option<&Path>) -> Result<Option<String>> {
    file.map(read).or(text.map(Ok)).transpose()
}

/// Falls back on standard input, unless that would leave someone at a terminal wondering what it waits for.
pub fn or_piped(text: Option<String>, other_ways: &str) -> Result<String> {
    let text = match text {
        None if !io::stdin().is_terminal() => read(Path::new("-"))?,
        text => text.unwrap_or_default(),
    };
    if text.trim().is_empty() {
        return Err(CommandError::Usage(format!("There is no text. Give it {other_ways} or on standard input.")));
    }
    Ok(text)
}

pub fn read(path: &Path) -> Result<String> {
    let (name, text) = match path.to_str() {
        Some("-") => ("Standard input".into(), text_of(io::stdin().lock())),
        _ => (path.display().to_string(), File::open(path).and_then(text_of)),
    };
    text.map_err(|cause| CommandError::Usage(format!("{name} can't be read: {cause}.")))
}

fn text_of(source: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    source.take(limits::BODY_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limits::BODY_BYTES {
        return Err(io::Error::other("it is over the limit of 256 KiB for a text"));
    }
    let text = String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text. Save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// Takes one of these names in any letter case.
pub fn one_of(platforms: impl Iterator<Item = Platform>) -> impl TypedValueParser<Value = Platform> {
    let all = Vec::from_iter(platforms);
    let names = PossibleValuesParser::new(all.iter().map(|name| name.to_string()));
    names
        .try_map(move |typed| all.iter().copied().find(|name| name.key().eq_ignore_ascii_case(&typed)).ok_or("unknown"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_reads_like_any_other() {
        assert_eq!(text_of("\u{feff}# Plan\r\n\r\n- één\r\n".as_bytes()).unwrap(), "# Plan\n\n- één\n");
    }

    #[test]
    fn a_list_is_text_and_a_mistyped_flag_is_not() {
        assert!(["- one\n- two", "-3 degrees", "---\ntitle", "a -b"].iter().all(|text| not_a_flag(text).is_ok()));
        assert!(["--urgent", "--txt=two words", "-x", "-"].iter().all(|text| not_a_flag(text).is_err()));
    }

    #[test]
    fn endless_input_and_other_encodings_are_refused_with_the_cause() {
        assert!(text_of(io::repeat(b'x')).unwrap_err().to_string().contains("256 KiB"));
        assert!(text_of(&b"\xff\xfeh\0i\0"[..]).unwrap_err().to_string().contains("UTF-8"));
    }
}
