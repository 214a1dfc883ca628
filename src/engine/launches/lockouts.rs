//! A usage limit or a lost sign-in stops all of an account's launches, and is told once.

use std::time::Duration;

use super::holds;
use crate::config::{Config, Team};
use crate::domain::{Account, Hold, Lockout, LockoutCause, Note, Priority, Time, between, lines, sha256, stamp};
use crate::engine::delivery::posting;
use crate::engine::{Op, Result};
use crate::runner::Failure;
use crate::store::{Db, facts, receipts};
use crate::text::markdown::literal;

const TOLD_AGAIN_AFTER: Duration = Duration::from_secs(24 * 3600);
/// A sign-in that is lost anew is news, unless it is the same one as met by another command.
const SAME_SIGN_IN_WITHIN: Duration = Duration::from_secs(10 * 60);

pub async fn all(db: &mut Db) -> Result<Vec<Lockout>> {
    Ok(facts::lockouts().get(db).await?.unwrap_or_default())
}

pub async fn of(db: &mut Db, account: &Account) -> Result<Option<Lockout>> {
    Ok(all(db).await?.into_iter().find(|lockout| lockout.account.key == account.key))
}

/// Those that hold back some agent of the team.
pub async fn of_team(db: &mut Db, config: &Config, team: &Team, now: Time) -> Result<Vec<Lockout>> {
    let mut lockouts = all(db).await?;
    lockouts.retain(|lockout| {
        let of_checkins = config.checkins.values().filter(|it| it.team == team.name).map(|it| &it.launch);
        let mut launches = team.agents.values().map(|agent| &agent.launch).chain(of_checkins).flatten();
        (lockout.until > now || !lockout.is_reset_known) && launches.any(|it| it.account().key == lockout.account.key)
    });
    Ok(lockouts)
}

async fn put(op: &mut Op, account: &Account, lockout: Option<&Lockout>) -> Result<()> {
    let mut lockouts = all(&mut op.tx).await?;
    lockouts.retain(|other| other.account.key != account.key);
    lockouts.extend(lockout.cloned());
    Ok(facts::lockouts().set(&mut op.tx, &lockouts).await?)
}

/// For a launch that is about to start. Where no reset is known, one at a time goes ahead as a probe.
pub async fn check(op: &mut Op, team: &Team, account: &Account) -> Result<Option<Hold>> {
    let Some(mut lockout) = of(&mut op.tx, account).await? else { return Ok(None) };
    if lockout.until > op.now {
        tell(op, team, &lockout, TOLD_AGAIN_AFTER).await?;
        return Ok(Some(lockout.hold()));
    }
    lockout.begin_probe(op.now);
    put(op, account, Some(&lockout).filter(|lockout| !lockout.is_reset_known)).await.map(|()| None)
}

/// Has the next launch be a probe, for a person who may just have mended the cause. Only `force` doubts a known reset.
pub async fn probe_now(op: &mut Op, account: &Account, force: bool) -> Result<()> {
    let doubted = of(&mut op.tx, account).await?.filter(|lockout| force || !lockout.is_reset_known);
    let Some(mut lockout) = doubted else { return Ok(()) };
    (lockout.until, lockout.is_reset_known) = (op.now, false);
    put(op, account, Some(&lockout)).await?;
    holds::look_again(op, op.now).await
}

/// Takes in how a launch ended that began at `began`. Returns the hold, if it was locked out.
pub(super) async fn note_end(
    op: &mut Op,
    team: &Team,
    (account, began): (&Account, Time),
    failure: Option<&Failure>,
) -> Result<Option<Hold>> {
    let known = of(&mut op.tx, account).await?;
    let Some((failure, (cause, resets_at))) = failure.zip(failure.and_then(Failure::lockout)) else {
        // Any other failure ends it too, or a probe that always fails would hold the rest for ever.
        if known.is_some_and(|known| known.is_probed_by(began)) && !failure.is_some_and(Failure::was_called_off) {
            put(op, account, None).await?;
            holds::look_again(op, op.now).await?;
            let note = Note::new("▶️", &account.name, "can be used again, and its agents go on.");
            posting::announce(op, team, note, Priority::Low).await?;
        }
        return Ok(None);
    };
    let known = known.filter(|known| known.cause == cause);
    let is_lost_anew = known.is_none() && cause == LockoutCause::SignIn;
    let mut lockout = known.unwrap_or_else(|| Lockout::new(account.clone(), cause, failure.to_string(), op.now));
    lockout.learn_reset(resets_at, op.now);
    put(op, account, Some(&lockout)).await?;
    tell(op, team, &lockout, if is_lost_anew { SAME_SIGN_IN_WITHIN } else { TOLD_AGAIN_AFTER }).await?;
    Ok(Some(lockout.hold()))
}

/// Commands that differ may share an account all the same, so people are told once for the same words.
async fn tell(op: &mut Op, team: &Team, lockout: &Lockout, again_after: Duration) -> Result<()> {
    let Lockout { account, cause, said, until, is_reset_known, .. } = lockout;
    let words = lines::words(said).replace(char::is_numeric, "");
    let key =
        format!("lockout/{}/{}", team.name.key(), sha256(format!("{words} {:?}", is_reset_known.then_some(until))));
    let told_at = receipts::find::<Time>(&mut op.tx, &key).await?;
    if told_at.is_some_and(|told_at| *is_reset_known || between(told_at, op.now) < again_after) {
        return Ok(());
    }
    receipts::put(&mut op.tx, &key, op.now, &op.now).await?;
    let foot = match cause {
        _ if *is_reset_known => {
            format!("Its agents wait until {}, and then go on by themselves.", stamp(*until, team.zone))
        }
        LockoutCause::UsageLimit => "Wait, or raise the limit. Its agents go on by themselves once it works.".into(),
        LockoutCause::SignIn => format!("{}. Its agents then go on by themselves.", account.how_to_sign_in),
    };
    let note = Note::new("⏸", &account.name, format!("{cause}.")).saying(literal(said));
    let note = Note { foot, ..note.in_zone(is_reset_known.then_some(team.zone)) };
    posting::announce(op, team, note, Priority::Normal).await
}
