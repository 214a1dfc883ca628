//! Whether each pager would take a page, and whether the heartbeat gets out. Nobody is paged.

use futures::future::join_all;

use super::state::require_private;
use crate::config::Config;
use crate::domain::{Finding, Findings, PersonName};
use crate::pagers::Address;
use crate::platforms::fault::advice;
use crate::wire::Status;

pub async fn examine(config: &Config, status: Option<&Status>) -> Vec<Finding> {
    config.hide_pagers();
    let pagers = config.people.iter().flat_map(|(name, person)| person.pagers.iter().map(move |pager| (name, pager)));
    let each = join_all(pagers.map(|(person, address)| examine_pager(config, status, person, address))).await;
    let heartbeat = status.filter(|_| config.server.heartbeat.is_some()).map(|status| {
        let mut found = Findings::about("Heartbeat");
        status.heartbeat_problem.iter().for_each(|problem| found.fail(problem));
        found.or("it is getting out")
    });
    each.into_iter().chain(heartbeat).flatten().collect()
}

async fn examine_pager(
    config: &Config,
    status: Option<&Status>,
    person: &PersonName,
    address: &Address,
) -> Vec<Finding> {
    let service = address.service();
    let mut found = Findings::about(format!("Paging {person} through {}", service.title()));
    let token_file = config.pager_accounts.get(&service).and_then(|account| account.token_file.as_ref());
    token_file.into_iter().for_each(|file| require_private(file, &mut found));
    let known = status
        .into_iter()
        .flat_map(|it| &it.pagers)
        .find(|it| it.person == *person && it.service == service.platform());
    match (config.pager_client(service), known.map(|known| &known.problem)) {
        (Err(_), Some(None)) => found.warn("the bridge has its token and this shell doesn't, so it was not checked"),
        (Err(fault), _) => found.fail(fault),
        (Ok(client), known) => match (client.check(address, &config.base).await, known) {
            (Err(fault), _) => found.fail(advice(&fault)),
            (Ok(()), Some(Some(problem))) => found.fail(format!("{problem}. Once that is mended, send /testpage")),
            (Ok(()), _) => {}
        },
    }
    found.or("accepted. /testpage shows whether it wakes the phone")
}
