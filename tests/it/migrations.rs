//! A migration never changes, and makes only columns that both databases read alike.

use sha2::{Digest, Sha256};

/// A database refuses to open if a migration that it has run differs by one byte.
const PINNED: &[(&str, &str)] = &[
    ("0001_bridge.sql", "1a2f6de42f98ea7126208f6f8d63479d6bb23b513120bf1fd8d0199bfa164e28"),
    ("0002_checkins.sql", "f7ff5a20979cd314260a986f4af467455dd16f5220f6c3a3b3ba22ee82e1d490"),
    ("0003_teamwork.sql", "7ad082d430ad1b9a55ef668abcf78708a6838bed33268a16f38a23e1253d54d0"),
    ("0004_web.sql", "406d53d7b8873dff0e56fdf1019a403925e1de6cc263e23cf4c0705e75586f0b"),
    ("0005_setup.sql", "34c0a892ec783a51dfd6ad46be761f19e0d49c6e191de999dc660ccfe1e78c09"),
    ("0006_text_ids.sql", "b6710f24f1f738f128f5b69aa2802899e1d1b1f16c24e9647d435def5cb9b65b"),
    ("0007_files.sql", "17dc3f2e6f4ca233d828ae9dd096ad3badb721fbd7ca2d6cd8041d8bff05663b"),
    ("0008_conversations.sql", "c649a4ecebe22702c4060930514aafb045f7010c5d9f3711c06ab69679558ee5"),
    ("0009_people.sql", "35f8ecaa102a98901efd21ff19b4231d304d699deb2885ee32c88679a9c2ef4f"),
    ("0010_lists.sql", "a422e65f216408a2f83893d8a365239858fc07ce63b23161d0c87fa079576b53"),
    ("0011_flat_costs.sql", "dce25daad8916c2ef38fff308a853b731ebe5b5bf09d13412340c78444dcc590"),
    ("0012_heard_messages.sql", "d24703d2dfd1311ed6e5db67304723dd0e2d0cf2157a3bb0a18c5d9dff8c5386"),
    ("0013_activity.sql", "75247c55251601496bb68eb8ffbfab7e3db848be71015889aeaf6ba292a72a8c"),
    ("0014_grants.sql", "f3709468ed86683ad1213257f2254556b0d0f0a34f3759867cb1b254cfffd051"),
    ("0015_ended_sessions.sql", "1cab78d009e1c182ae69070701b31918a738bd1fb5e64fec56a627cfdc2ac9c0"),
    ("0016_usage.sql", "c2a0e0c1235f1153b4870063e786727fb7d40fe3a6fc9feab0b4b0f572d84218"),
    ("0017_bounded_costs.sql", "7d501b87b84f34b5e503039cab9ae0a0b619d18727e8f449081d5c52d7b4ccbd"),
    ("0018_unused_files.sql", "080c3111e4cede59a21b9266cc5d3765ceb0fe71f02184a8a1ebeda74b127ac1"),
];

/// Each file's name and text, in order.
fn migrations() -> Vec<(String, String)> {
    let read = |path: std::path::PathBuf| {
        (path.file_name().unwrap().to_str().unwrap().into(), std::fs::read_to_string(&path).unwrap())
    };
    let files = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations/*")).unwrap();
    files.map(|path| read(path.unwrap())).collect()
}

#[test]
fn every_migration_is_pinned_and_unchanged() {
    let found = migrations();
    for (index, (name, text)) in found.iter().enumerate() {
        let hash = hex::encode(Sha256::digest(text));
        let advice = "pin a new migration here, and make a change to a released one in a new file";
        assert_eq!(PINNED.get(index), Some(&(name.as_str(), hash.as_str())), "{advice}");
    }
    assert_eq!(found.len(), PINNED.len(), "a migration is gone");
}

#[test]
fn every_column_is_text_or_bigint() {
    let database = rusqlite::Connection::open_in_memory().unwrap();
    migrations().iter().for_each(|(_, text)| database.execute_batch(text).unwrap());
    let select = "SELECT tables.name || '.' || columns.name, columns.type
        FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns WHERE tables.type = 'table'";
    let mut select = database.prepare(select).unwrap();
    let columns = select.query_map([], |row| <(String, String)>::try_from(row)).unwrap();
    let columns: Vec<_> = columns.map(Result::unwrap).collect();
    assert!(columns.contains(&("requests.created_at".into(), "BIGINT".into())));
    for (column, kind) in columns {
        assert!(["TEXT", "BIGINT"].contains(&kind.as_str()), "{column} is {kind}");
    }
}
