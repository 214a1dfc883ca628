//! Each outcome that asked for a callback was posted, truly and under one id.

use super::record::Record;
use super::{Findings, group, grouped, require};

pub fn check(record: &Record, findings: &mut Findings) {
    let posts = grouped(record.callbacks.iter().map(|post| (&post.request, post)));
    for (id, request) in record.requests.iter().filter(|(_, request)| request.wants_callback) {
        let posts = group(&posts, id);
        require!(findings, Delivered, !posts.is_empty(), "{id} had no callback");
        let are_true = posts.iter().all(|post| request.last.as_ref() == Some(&post.ending));
        require!(findings, OneOutcome, are_true, "{id} is {:?}, but its callbacks are {posts:?}", request.last);
        let one_id = posts.iter().all(|post| post.id == posts[0].id);
        require!(findings, NoRepeat, one_id, "the callback of {id} came under another id: {posts:?}");
    }
}
