//! Snapshots of an agent's folder as git trees, and what differs between two. The person's index is never written.

use std::path::{Path, PathBuf};

use super::process::{Keep, Process};
use super::{BridgeFiles, Stop};
use crate::domain::Span;
use crate::domain::conversations::evidence::{Changes, Diff, Evidence, Tally};
use crate::domain::limits::{FILE_BYTES, TEXT_BYTES};

const PATIENCE: Span = Span(std::time::Duration::from_secs(10));
const OUTPUT_BYTES: usize = 16 * 1024 * 1024;
/// More than this are a build's output that nobody has told git to ignore, and would fill the repository.
const MOST_CHANGED: usize = 5000;
const FILES_LISTED: usize = 50;

/// A repository's settings can name programs, which an agent could have run without asking by changing them.
const RUNS_NOTHING: [(&str, &str); 2] = [("core.fsmonitor", "false"), ("core.hooksPath", "/dev/null")];
const PLAIN: [(&str, &str); 2] = [("core.splitIndex", "false"), ("core.quotePath", "false")];

/// What a snapshot is made with: its own index, and the names of the settings that would filter files.
#[derive(Default)]
struct Scratch {
    index: Option<PathBuf>,
    filters: Vec<String>,
}

async fn git(folder: &Path, args: &[&str], scratch: &Scratch, stdin: Vec<u8>) -> Option<Vec<u8>> {
    let unfiltered = scratch.filters.iter().map(|key| (key.as_str(), ""));
    let settings: Vec<_> = RUNS_NOTHING.into_iter().chain(PLAIN).chain(unfiltered).collect();
    let mut env = vec![("GIT_CONFIG_COUNT".to_owned(), settings.len().to_string())];
    for (number, (key, value)) in settings.into_iter().enumerate() {
        env.push((format!("GIT_CONFIG_KEY_{number}"), key.into()));
        env.push((format!("GIT_CONFIG_VALUE_{number}"), value.into()));
    }
    env.extend(scratch.index.iter().map(|index| ("GIT_INDEX_FILE".into(), index.display().to_string())));
    let argv = ["git"].iter().chain(args).map(ToString::to_string).collect();
    let process = Process { argv, stdin, cwd: folder.into(), env, keep: Keep::All(OUTPUT_BYTES) };
    let timed_out = async {
        tokio::time::sleep(PATIENCE.0).await;
        Stop::TimedOut(PATIENCE)
    };
    Some(process.run(timed_out).await.ok()?.successful().ok()?.stdout)
}

async fn text(folder: &Path, args: &[&str], scratch: &Scratch) -> Option<String> {
    Some(String::from_utf8_lossy(&git(folder, args, scratch, Vec::new()).await?).into())
}

/// The tree that holds the folder as it is now, without ignored files, very large ones, and the bridge's secrets.
pub async fn snapshot(folder: &Path, bridge: &BridgeFiles) -> Option<String> {
    let folder =
        &folder.canonicalize().ok().filter(|real| real.ancestors().any(|above| above.join(".git").exists()))?;
    let own = folder.join(text(folder, &["rev-parse", "--git-path", "index"], &Scratch::default()).await?.trim_end());
    let temporary = tempfile::tempdir().ok()?;
    let index = temporary.path().join("index");
    // Git goes by the index's age to tell which of its entries it can trust.
    if let Ok(written) = own.metadata().and_then(|about| about.modified()) {
        std::fs::copy(&own, &index).ok()?;
        std::fs::File::options().write(true).open(&index).ok()?.set_modified(written).ok()?;
    }
    let keys = text(folder, &["config", "-z", "--name-only", "--list"], &Scratch::default()).await?;
    let filters = keys.split('\0').filter(|key| key.starts_with("filter.")).map(String::from).collect();
    let scratch = &Scratch { index: Some(index), filters };
    let changed = ["ls-files", "-z", "--modified", "--deleted", "--others", "--exclude-standard"];
    let changed = text(folder, &changed, scratch).await?;
    let secrets = bridge.secret_folders.iter().chain(&bridge.secret_files);
    let secrets: Vec<PathBuf> = secrets.filter_map(|secret| secret.canonicalize().ok()).collect();
    let is_wanted = |name: &&str| {
        let path = folder.join(name);
        !secrets.iter().any(|secret| path.starts_with(secret))
            && !path.symlink_metadata().is_ok_and(|about| about.len() > FILE_BYTES || about.is_dir())
    };
    let wanted: Vec<_> = changed.split_terminator('\0').take(MOST_CHANGED + 1).filter(is_wanted).collect();
    let names =
        (changed.matches('\0').count() <= MOST_CHANGED).then(|| wanted.iter().map(|name| format!("{name}\0")))?;
    let update = ["update-index", "-z", "--add", "--remove", "--replace", "--stdin"];
    git(folder, &update, scratch, names.collect::<String>().into()).await?;
    Some(text(folder, &["write-tree"], scratch).await?.trim().into())
}

/// A file that git has been told to ignore since `from` would show as deleted, with all that it holds.
async fn compare(folder: &Path, form: &str, from: &str, to: &str) -> Option<String> {
    // A tree's name may have come over the network.
    from.chars().all(|c| c.is_ascii_hexdigit()).then_some(())?;
    let (plain, trees) = (&Scratch::default(), ["diff-tree", "-r", "--relative", from, to]);
    let deleted =
        git(folder, &[&trees[..], &["-z", "--name-only", "--diff-filter=D"]].concat(), plain, Vec::new()).await?;
    // It fails if it finds none.
    let ignored = git(folder, &["check-ignore", "-z", "--stdin"], plain, deleted).await.unwrap_or_default();
    let ignored = String::from_utf8_lossy(&ignored);
    let ignored: Vec<_> = ignored.split_terminator('\0').map(|name| format!(":(exclude,literal){name}")).collect();
    let options = ["-M", "--no-ext-diff", "--no-textconv", form, "--", "."];
    text(folder, &Vec::from_iter(trees.into_iter().chain(options).chain(ignored.iter().map(String::as_str))), plain)
        .await
}

/// With no patch.
async fn summary(folder: &Path, from: &str, to: &str) -> Option<Diff> {
    let mut diff = Diff::default();
    for line in compare(folder, "--numstat", from, to).await?.lines() {
        let [added, removed, name] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else { continue };
        // A binary file has `-` for both.
        let [added, removed] = [added, removed].map(|count| count.parse().unwrap_or(0_usize));
        let Changes { files, added: plus, removed: minus } = diff.changes;
        diff.changes = Changes { files: files + 1, added: plus + added, removed: minus + removed };
        diff.files.extend((files < FILES_LISTED).then(|| format!("+{added} −{removed} {name}")));
    }
    Some(diff)
}

async fn diff(folder: &Path, from: &str, to: &str) -> Option<Diff> {
    let mut diff = summary(folder, from, to).await?;
    let whole = compare(folder, "--patch", from, to).await.unwrap_or_default();
    let starts: Vec<_> = whole.match_indices("\ndiff --git ").map(|(at, _)| at + 1).collect();
    let mut kept = 0;
    for (start, end) in [0].iter().chain(&starts).zip(starts.iter().chain([&whole.len()])) {
        if start < end && diff.patch.len() + end - start <= TEXT_BYTES {
            diff.patch += &whole[*start..*end];
            kept += 1;
        }
    }
    Some(Diff { left_out: diff.changes.files.saturating_sub(kept), ..diff })
}

/// At the end of a turn, given the trees from when its conversation and the turn itself began.
pub async fn evidence(folder: &Path, bridge: &BridgeFiles, trees: [Option<String>; 2], mut tally: Tally) -> Evidence {
    let [base_tree, turn_tree] = trees;
    let mut evidence = Evidence::default();
    if let Some((base, before)) = base_tree.as_ref().zip(turn_tree.as_ref())
        && let Some(now) = snapshot(folder, bridge).await
    {
        tally.changes = summary(folder, before, &now).await.unwrap_or_default().changes;
        evidence.diff = diff(folder, base, &now).await;
    }
    Evidence { tally, base_tree, ..evidence }
}
