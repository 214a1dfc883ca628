//! Throws seeded runs of acts by every kind of actor at every kind of request.

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::domain::{Approval, KindName, Platform, Question, TeamName, Work, seeded, sha256};

const APPROVERS: [&str; 3] = ["ana", "ben", "dee"];

fn actor() -> impl Strategy<Value = Actor> {
    let people = (
        select(&["ana", "Ana", "ben", "dee", "cy", "stranger"][..]),
        select(["Telegram", "Discord"].map(|name| Via::Chat(Platform::named(name))).to_vec()),
    );
    // An agent may try a person's name.
    let agents = (select(&["author", "author", "target", "other", "ana"][..]), any::<bool>());
    prop_oneof![
        people.prop_map(|(name, via)| Actor::Person { name: name.parse().unwrap(), via }),
        agents.prop_map(|(name, own_token)| Actor::Agent { name: name.parse().unwrap(), own_token }),
    ]
}

fn act() -> impl Strategy<Value = Act> {
    let others = vec![
        Act::RequestChanges("no".into()),
        Act::Reject(None),
        Act::Acknowledge,
        Act::Choose(1),
        Act::Choose(2),
        Act::Confirm,
        Act::Answer("yes".into()),
        Act::Accept(None),
        Act::Complete(None),
        Act::Decline("no".into()),
        Act::Fail("no".into()),
        Act::Withdraw(None),
        Act::Report(Default::default()),
    ];
    prop_oneof![
        4 => proptest::option::weighted(0.2, "[ab]").prop_map(|edited| Act::Approve { note: None, edited, grants: false }),
        1 => "[ab]".prop_map(|body| Act::Revise { title: None, body }),
        3 => select(others),
    ]
}

fn request() -> impl Strategy<Value = Request> {
    let kinds = any::<bool>().prop_flat_map(|flag| {
        let approval = Approval { editable: flag, ..Approval::default() };
        let question = Question { options: vec!["a".into(), "b".into()], multiple: flag, ..Question::default() };
        let approvals = [Kind::Plan, Kind::Plan, Kind::Plan, Kind::Permission, Kind::Review, Kind::Shutdown];
        let others = [Kind::Escalation(question), Kind::Handoff(Work::default()), Kind::Call(Work::default())];
        select(Vec::from_iter(approvals.map(|kind| kind(approval.clone())).into_iter().chain(others)))
    });
    (kinds, any::<bool>()).prop_map(|(kind, for_people)| {
        let to = match for_people && !kind.is_shutdown() && kind.work().is_none() {
            true => Addressee::People,
            false => Addressee::Agent("target".parse().unwrap()),
        };
        Request::new(kind, &TeamName::default(), &"author".parse().unwrap(), to, Time::UNIX_EPOCH)
    })
}

fn can_reach(kind: KindName, state: State) -> bool {
    use State::*;
    let own: &[State] = match kind {
        KindName::Plan | KindName::Review => &[Approved, ChangesRequested, Rejected],
        KindName::Permission | KindName::Shutdown => &[Approved, Rejected],
        KindName::Escalation => &[Acknowledged, Answered],
        KindName::Handoff | KindName::Call => &[Accepted, Completed, Declined, Failed],
    };
    own.contains(&state) || matches!(state, Open | Withdrawn)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn only_the_entitled_decide_once_and_on_the_text_they_saw(
        mut request in request(),
        quorum in 1..=3usize,
        steps in proptest::collection::vec((actor(), act()), 1..30),
    ) {
        let members: Vec<PersonName> = APPROVERS.iter().chain(&["cy"]).map(|name| name.parse().unwrap()).collect();
        let authority = Authority { approvers: &members[..3], members: &members, quorum };
        let mut approved_this_text = std::collections::BTreeSet::new();

        for (actor, act) in steps {
            let before = request.clone();
            if request.apply(&actor, act.clone(), &authority, Time::UNIX_EPOCH).is_err() {
                prop_assert_eq!(&request, &before);
                continue;
            }
            prop_assert!(can_reach(request.kind.name(), request.state));
            prop_assert_eq!(request.outcome.is_none(), request.state.is_waiting());
            if before.outcome.is_some() && request.outcome != before.outcome {
                let reopened = before.state == State::ChangesRequested && matches!(act, Act::Revise { .. });
                prop_assert!(reopened, "an outcome changed");
            }

            let authors_act = matches!(act, Act::Withdraw(_) | Act::Revise { .. } | Act::Report { .. });
            let entitled = match (&actor, before.to.agent()) {
                _ if authors_act => actor.name() == "author",
                (Actor::Person { name, .. }, _) if before.kind.name() == KindName::Escalation => members.contains(name),
                (Actor::Person { name, .. }, None) => APPROVERS.contains(&name.key().as_str()),
                (Actor::Agent { name, own_token }, Some(to)) => name == to && (*own_token || before.kind.name() != KindName::Plan),
                _ => false,
            };
            prop_assert!(entitled);

            prop_assert!(request.body == before.body || request.revision == before.revision + 1);
            if request.revision != before.revision {
                approved_this_text.clear();
            }
            if matches!(act, Act::Approve { .. }) {
                approved_this_text.insert(actor.name().to_lowercase());
            }
            let needed = if request.kind.name() == KindName::Plan && request.to == Addressee::People { quorum } else { 1 };
            prop_assert_eq!(request.state == State::Approved, approved_this_text.len() >= needed);
            if let (State::Approved, Some(outcome)) = (request.state, &request.outcome) {
                prop_assert_eq!(&outcome.sha256, &Some(sha256(&request.body)));
            }
        }
    }
}
