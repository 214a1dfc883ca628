//! Lists of a team's tasks. Each reads a page, however many there are.

use crate::domain::{AgentName, TaskId, TaskOrder, TaskSelection, TaskState, TaskSummary, TeamName, limits};
use crate::engine::{Engine, Result};
use crate::store::{self, Db};
use crate::wire::TaskView;

/// How many finished tasks the list of all ends with.
const FINISHED_LISTED: usize = 200;

pub struct Page {
    pub items: Vec<TaskView>,
    /// The selection's `after` for the next page, if there is one.
    pub next: Option<u32>,
}

/// Up to `limit` tasks, and fewer if they are very long. Each text keeps its first `text_bytes`.
pub async fn page(engine: &Engine, selection: &TaskSelection, limit: usize, text_bytes: usize) -> Result<Page> {
    let (mut db, _turn) = engine.store.read_at_length().await?;
    let (mut items, mut bytes, mut last, mut next) = (Vec::new(), 0, selection.after, None);
    let take = |after, task| {
        if items.len() == limit || bytes >= limits::PAGE_BYTES {
            next = Some(last);
            return false;
        }
        let mut view = TaskView { task, blocked_by: Vec::new(), is_cut: false };
        view.cut_to(text_bytes);
        bytes += view.task.texts().map(str::len).sum::<usize>();
        items.push(view);
        last = after;
        true
    };
    store::tasks::scan(&mut db, selection, limit + 1, take).await?;
    for view in &mut items {
        view.blocked_by = store::tasks::blockers(&mut db, &view.task).await?;
    }
    Ok(Page { items, next })
}

/// A place in the list of all tasks, which has the unfinished ones and then the latest to be finished.
#[derive(Clone, Copy, derive_more::Display)]
pub enum Place {
    #[display("u{_0}")]
    Unfinished(u32),
    #[display("f{_0}")]
    Finished(u32),
}

impl Place {
    pub fn read(text: &str) -> Option<Self> {
        match text.split_at_checked(1)? {
            ("u", number) => number.parse().ok().map(Self::Unfinished),
            ("f", number) => number.parse().ok().map(Self::Finished),
            _ => None,
        }
    }
}

/// A page of that list, and where the next begins.
pub async fn all(
    engine: &Engine,
    team: &TeamName,
    from: Place,
    limit: usize,
    text_bytes: usize,
) -> Result<(Vec<TaskView>, Option<Place>)> {
    let (mut items, after) = match from {
        Place::Finished(after) => (Vec::new(), after),
        Place::Unfinished(after) => {
            match page(engine, &TaskSelection { after, ..TaskSelection::of(team) }, limit, text_bytes).await? {
                Page { items, next: Some(next) } => return Ok((items, Some(Place::Unfinished(next)))),
                Page { items, next: None } => (items, 0),
            }
        }
    };
    let finished = TaskSelection { after, ..TaskSelection::of(team).in_order(TaskOrder::LatestFinished) };
    let room = (limit - items.len()).min(FINISHED_LISTED.saturating_sub(after as usize));
    let rest = page(engine, &finished, room, text_bytes).await?;
    items.extend(rest.items);
    Ok((items, rest.next.filter(|next| (*next as usize) < FINISHED_LISTED).map(Place::Finished)))
}

/// The start of a list of unfinished tasks, and how many it has in all.
pub struct Head {
    pub tasks: Vec<TaskSummary>,
    pub total: usize,
}

pub async fn head(db: &mut Db, selection: &TaskSelection, limit: usize) -> store::Result<Head> {
    let tasks = store::tasks::summaries(db, selection, limit).await?;
    let total = if tasks.len() < limit { tasks.len() } else { store::tasks::count(db, selection).await? };
    Ok(Head { tasks, total })
}

/// The oldest of those that the agent holds or added.
pub async fn of_agent(db: &mut Db, team: &TeamName, agent: &AgentName, limit: usize) -> Result<Head> {
    let ids = store::tasks::of_agent(db, team, agent).await?;
    Ok(Head { tasks: summaries(db, &ids[..ids.len().min(limit)]).await?, total: ids.len() })
}

pub async fn summaries(db: &mut Db, ids: &[TaskId]) -> Result<Vec<TaskSummary>> {
    let mut tasks = Vec::new();
    for id in ids {
        tasks.extend(store::tasks::summary(db, id).await?);
    }
    Ok(tasks)
}

pub async fn count(engine: &Engine, selection: &TaskSelection) -> Result<usize> {
    Ok(store::tasks::count(&mut *engine.read().await?, selection).await?)
}

/// What a chat's task board shows.
pub struct Board {
    pub in_progress: Head,
    pub pending: Head,
    pub completed: Vec<TaskSummary>,
}

impl Board {
    pub const UNFINISHED_SHOWN: usize = 15;
    const COMPLETED_SHOWN: usize = 3;

    pub async fn read(db: &mut Db, team: &TeamName) -> store::Result<Self> {
        let in_state = |state| TaskSelection::of(team).in_state(state);
        let in_progress = head(db, &in_state(TaskState::InProgress), Self::UNFINISHED_SHOWN).await?;
        let pending = head(db, &in_state(TaskState::Pending), Self::UNFINISHED_SHOWN - in_progress.tasks.len()).await?;
        let completed = in_state(TaskState::Completed).in_order(TaskOrder::LatestFinished);
        Ok(Self {
            in_progress,
            pending,
            completed: store::tasks::summaries(db, &completed, Self::COMPLETED_SHOWN).await?,
        })
    }
}
