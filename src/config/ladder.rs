//! Whom a team calls, once rotas and absences are taken into account.

use std::sync::Arc;

use serde::Deserialize;

use super::Team;
use crate::domain::{
    Addressee, Availability, Body, Kind, PersonName, Priority, Request, Rota, Span, Time, distinct, match_key,
};

/// One step of a team's `escalation`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LadderStep {
    /// Counts from the step before.
    pub after: Option<Span>,
    /// Once loaded, the rotas among them have moved to `rotas`.
    pub notify: Vec<PersonName>,
    #[serde(skip)]
    pub rotas: Vec<Arc<Rota>>,
}

/// The people on each step at one moment. A step may have nobody.
pub struct Ladder(pub Vec<Vec<PersonName>>);

impl Ladder {
    /// The first step from `step` on that has somebody.
    pub fn next_from(&self, step: usize) -> Option<usize> {
        (step..self.0.len()).find(|step| !self.0[*step].is_empty())
    }

    pub fn first_called(&self) -> Vec<PersonName> {
        self.next_from(0).map(|step| self.0[step].clone()).unwrap_or_default()
    }
}

impl Team {
    pub fn rota(&self, name: &str) -> Option<&Arc<Rota>> {
        self.rotas.iter().find(|rota| rota.name.key() == match_key(name))
    }

    /// How long the escalation's ladder waits before `step`. An emergency's first step never waits.
    pub fn wait_before(&self, escalation: &Request<impl Body>, step: usize) -> Option<Span> {
        match (&escalation.to, step) {
            (_, 0) if escalation.priority == Priority::Urgent => None,
            (Addressee::People | Addressee::Agent(_), _) => self.escalation.get(step)?.after,
            (_, 0) => None,
            (_, 1) => self.escalation.first()?.after.or(Some(self.patience.urgent_repeat)),
            _ => self.escalation.get(step - 1)?.after,
        }
    }

    /// A person or a rota that is addressed is a step before the team's own. Those follow while the addressee is away,
    /// or if the call is urgent.
    pub fn ladder(&self, to: &Addressee, priority: Priority, availability: &Availability, now: Time) -> Ladder {
        self.steps(to, priority == Priority::Urgent, availability, now)
    }

    /// The team's own steps also follow someone to whom it was passed on.
    pub fn ladder_of(&self, escalation: &Request<impl Body>, availability: &Availability, now: Time) -> Ladder {
        if escalation.is_about_budget() {
            return Ladder(vec![availability.callable(&self.approvers, now)]);
        }
        let climbs = escalation.priority == Priority::Urgent || escalation.question().is_some_and(|it| it.is_passed_on);
        self.steps(&escalation.to, climbs, availability, now)
    }

    fn steps(&self, to: &Addressee, climbs: bool, availability: &Availability, now: Time) -> Ladder {
        let on_call = |rota: &Arc<Rota>| availability.on_call(rota, now).cloned();
        let addressed = match to {
            Addressee::Person(person) if self.members.contains(person) => {
                Some(availability.present(std::slice::from_ref(person), now))
            }
            Addressee::Person(_) => Some(Vec::new()),
            Addressee::Rota(name) => Some(Vec::from_iter(self.rota(name.as_str()).and_then(on_call))),
            Addressee::People | Addressee::Agent(_) => None,
        };
        if !climbs && addressed.as_ref().is_some_and(|people| !people.is_empty()) {
            return Ladder(Vec::from_iter(addressed));
        }
        let people = |step: &LadderStep| {
            distinct(step.rotas.iter().filter_map(on_call).chain(availability.present(&step.notify, now)))
        };
        let ladder = Ladder(addressed.into_iter().chain(self.escalation.iter().map(people)).collect());
        let names_anyone = self.escalation.iter().any(|step| !step.notify.is_empty() || !step.rotas.is_empty());
        if names_anyone && ladder.next_from(0).is_none() {
            Ladder(vec![availability.callable(&self.members, now)])
        } else {
            ladder
        }
    }

    /// Those who can answer now, and haven't.
    pub fn awaited_people(&self, request: &Request<impl Body>) -> Vec<PersonName> {
        let authority = self.authority();
        let called = request.question().into_iter().flat_map(|question| &question.called);
        let called: Vec<_> = called.filter(|person| self.members.contains(person)).cloned().collect();
        match &request.to {
            Addressee::Agent(_) => Vec::new(),
            _ if !called.is_empty() => called,
            _ if request.kind.is_escalation() => {
                self.ladder_of(request, &Availability::default(), request.created_at).first_called()
            }
            Addressee::Person(person) => vec![person.clone()],
            Addressee::People | Addressee::Rota(_) => {
                let is_awaited = |person: &&PersonName| {
                    request.is_for(person, &authority) && !request.has_vote_of(person, &authority)
                };
                self.approvers.iter().filter(is_awaited).cloned().collect()
            }
        }
    }

    /// Those who can act on it, whether or not it is waiting for them.
    pub fn able_people(&self, request: &Request<impl Body>) -> Vec<PersonName> {
        if request.kind.is_escalation() && !request.is_about_budget() {
            self.members.clone()
        } else {
            self.awaited_people(request)
        }
    }

    /// Those who are called first, as things stand at `now`.
    pub fn people_to_call(
        &self,
        request: &Request<impl Body>,
        availability: &Availability,
        now: Time,
    ) -> Vec<PersonName> {
        match request.kind {
            Kind::Escalation(_) => self.ladder_of(request, availability, now).first_called(),
            _ => availability.callable(&self.awaited_people(request), now),
        }
    }
}
