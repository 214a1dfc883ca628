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

async fn git(folder: &Path, args: &[&str], index: Option<&Path>, stdin: Vec<u8>) -> Option<Vec<u8>> {
    let settings = ["git", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", "core.quotePath=false"];
    let argv = settings.iter().chain(args).map(ToString::to_string).collect();
    let env = Vec::from_iter(index.map(|index| ("GIT_INDEX_FILE".into(), index.display().to_string())));
    let process = Process { argv, stdin, cwd: folder.into(), env, keep: Keep::All(OUTPUT_BYTES) };
    let timed_out = async {
        tokio::time::sleep(PATIENCE.0).await;
        Stop::TimedOut(PATIENCE)
    };
    Some(process.run(timed_out).await.ok()?.successful().ok()?.stdout)
}

async fn text(folder: &Path, args: &[&str], index: Option<&Path>) -> Option<String> {
    Some(String::from_utf8_lossy(&git(folder, args, index, Vec::new()).await?).into())
}

/// The tree that holds the folder as it is now, without ignored files, very large ones, and the bridge's secrets.
pub async fn snapshot(folder: &Path, bridge: &BridgeFiles) -> Option<String> {
    let folder =
        &folder.canonicalize().ok().filter(|real| real.ancestors().any(|above| above.join(".git").exists()))?;
    let own = folder.join(text(folder, &["rev-parse", "--git-path", "index"], None).await?.trim_end());
    let scratch = tempfile::tempdir().ok()?;
    let index = scratch.path().join("index");
    // Git goes by the index's age to tell which of its entries it can trust.
    if let Ok(written) = own.metadata().and_then(|about| about.modified()) {
        std::fs::copy(&own, &index).ok()?;
        std::fs::File::options().write(true).open(&index).ok()?.set_modified(written).ok()?;
    }
    let changed = ["ls-files", "-z", "--modified", "--deleted", "--others", "--exclude-standard"];
    let changed = text(folder, &changed, Some(&index)).await?;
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
    git(folder, &update, Some(&index), names.collect::<String>().into()).await?;
    Some(text(folder, &["write-tree"], Some(&index)).await?.trim().into())
}

async fn compare(folder: &Path, form: &str, from: &str, to: &str) -> Option<String> {
    // A tree's name may have come over the network.
    from.chars().all(|c| c.is_ascii_hexdigit()).then_some(())?;
    text(folder, &["diff-tree", "-r", "-M", "--relative", "--no-ext-diff", "--no-textconv", form, from, to], None).await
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
