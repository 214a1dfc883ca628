//! The English that agents use to say that nothing happened. Patterns match lower-case words without punctuation.

use std::sync::LazyLock;

use regex::{Regex, regex};

use crate::domain::lines;

const WHEN: &str = "(?: (?:here|today|right now|for now|at (?:this time|the moment|present)|this (?:cycle|run|time|morning|\
    afternoon|evening|check in)|since (?:the |my )?last (?:check in|check|run)|(?:on|from) my (?:end|side)|in my domain|from me))*";
const NOTABLE: &str = "(?:new|urgent|noteworthy|notable|actionable|important|significant|further|else|pending|upcoming|\
    open|overdue|outstanding|unread|failed|failing|uncommitted|unusual|due|scheduled)";
const MATTERS: &str =
    "(?:updates?|news|changes?|issues?|problems?|errors?|alerts?|concerns|activity|actions?|items|blockers|failures)";
/// A short name for something, or a list of them.
const THINGS: &str = "[^ ,]+(?: [^ ,]+){0,2}(?:(?:,|,? and|,? or) [^ ,]+(?: [^ ,]+)?)*";

static ALL_CLEAR: LazyLock<Regex> = LazyLock::new(|| {
    whole(&format!(
        "(?:all|alls|everything|everythings)(?: is| looks)? (?:clear|good|quiet|fine|well|ok|okay|normal)|clear|quiet|none|\
         n a|ok|okay|heartbeat ok|no reply|nothing(?: {NOTABLE})?(?: to (?:report|flag|do|note|add|share)| of note|\
         (?: that)? (?:needs|requires) (?:your )?(?:attention|action)| found)?|\
         no(?: {NOTABLE})? {MATTERS}(?: or(?: {NOTABLE})? {MATTERS})?(?: to report| found| needed| required| detected)?"
    ))
});
static COURTESY: LazyLock<Regex> = LazyLock::new(|| {
    whole(
        "(?:please )?let me know(?: if you (?:need|want|have|would like) (?:anything|any|more)(?: [a-z0-9]+){0,2})?|\
         (?:i )?hope (?:this|that) helps|thanks|thank you|cheers|sure|done|hello|hi|good (?:morning|afternoon|evening)|\
         have a (?:good|nice|great) [a-z0-9]+|thats (?:all|it|everything)|end of report|(?:check in|check|checks) (?:is )?completed?|\
         (?:ill|i will|will) (?:check|report|look) (?:again|back|in)(?: [a-z0-9]+){0,4}|see you(?: [a-z0-9]+){0,4}|\
         (?:(?:heres|here is|here are) (?:my|the|your) )?(?:scheduled |status )?(?:check in(?: report| summary| results?)?|status|report|summary|results?)",
    )
});
static LOOKED: LazyLock<Regex> = LazyLock::new(|| {
    whole(&format!("(?:i |ive |i have )?(?:checked|reviewed|scanned|looked (?:at|through)) {THINGS}"))
});
static REASSURANCE: LazyLock<Regex> = LazyLock::new(|| {
    whole(&format!(
        "(?:no {NOTABLE}|no {MATTERS}(?:,| in| on| for| with| or)|nothing(?: {NOTABLE})? (?:in|on|for)) {THINGS}|\
         (?:no {THINGS}|nothing)(?: is| are)? {NOTABLE}|{THINGS}(?: (?:is|are|looks?|remains?|all|still))* \
         (?:healthy|stable|fine|ok|okay|normal|normally|green|clean|clear|quiet|passing|unchanged|up to date|on track)"
    ))
});
/// Mentions of trouble that say there is none, or that it was looked for.
static DENIED: LazyLock<Regex> = LazyLock::new(|| {
    let problem = format!("(?: {NOTABLE})*(?: {MATTERS})?(?:(?:,|,? or)(?: {NOTABLE})* {MATTERS})*");
    let kinds = [
        "(?:no [a-z]+|nothing)(?: is| are)? (?:due|overdue)".into(),
        format!(
            "(?:found )?(?:no|nothing|zero|0|without){problem}(?: found|(?: that)? (?:needs|requires)(?: your)? attention)?"
        ),
        format!("(?:did not|didnt) (?:find|see|send|create)(?: anything| any| an| a)?{problem}"),
        format!("for(?:,?(?: and| or| any| anything)*(?: {NOTABLE}| {MATTERS}))+"),
    ];
    pattern(&format!(r"\b(?:but )?(?:there (?:is|are|was|were) )?(?:{})\b", kinds.join("|")))
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

fn whole(text: &str) -> Regex {
    pattern(&format!("^(?:{text}){WHEN}$"))
}

/// Each sentence as its words, with the commas kept.
fn sentences(line: &str) -> impl Iterator<Item = String> {
    let sentence_end = regex!(r"[.!;:](?:\s|$)|[—–()]|\s-+\s");
    let plain = |sentence: &str| {
        sentence.split(',').map(lines::words).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    };
    sentence_end.split(lines::unbulleted(line)).map(plain).filter(|sentence| !sentence.is_empty())
}

/// Whether the line is calm, and each of its sentences, or else each clause of that, matches one of `kinds`.
fn consists_of(line: &str, kinds: &[&Regex]) -> bool {
    let fits = |text: &str| kinds.iter().any(|kind| kind.is_match(text));
    !is_alarming(line)
        && !line.contains('?')
        && sentences(line).all(|sentence| fits(&sentence) || sentence.split(", ").all(fits))
}

pub fn is_all_clear(text: &str) -> bool {
    ALL_CLEAR.is_match(&lines::words(text))
}

/// Some part of the line is a plain all-clear.
pub fn says_all_clear(line: &str) -> bool {
    sentences(line).any(|sentence| sentence.split(", ").any(|clause| ALL_CLEAR.is_match(clause)))
}

pub fn is_sign_off(line: &str) -> bool {
    !lines::is_bullet(line) && sentences(line).next().is_some() && consists_of(line, &[&COURTESY])
}

/// Says nothing beyond "all clear", good manners, and what was looked at.
pub fn is_filler(line: &str) -> bool {
    consists_of(line, &[&ALL_CLEAR, &COURTESY, &LOOKED])
}

/// Filler, or says that particular things are well.
pub fn is_reassuring(line: &str) -> bool {
    consists_of(line, &[&ALL_CLEAR, &COURTESY, &LOOKED, &REASSURANCE])
}

pub fn is_alarming(line: &str) -> bool {
    let alarm = regex!(
        r"(?x)\b(?: but|however|except|although|though|not|never|longer|cannot|cant|couldnt|didnt|isnt|arent|wasnt|unable
        |found|noticed|urgent|critical|warning|alert|attention|heads\ up|fyi|btw|by\ the\ way|note|reminder|important
        |fail[a-z]*|errors?|crash[a-z]*|down|outage|offline|broken?|denied|refused|unreachable|timed\ out|blocked|stuck|full|low
        |expir[a-z]+|overdue|due|late|missed|missing|cancell?ed|moved|leak[a-z]*|breach[a-z]*|recovered )\b"
    );
    let is_problem =
        |sentence: String| !ALL_CLEAR.is_match(&sentence) && alarm.is_match(&DENIED.replace_all(&sentence, " "));
    line.contains(['🚨', '🔴', '⚠', '❌', '❗', '🔥']) || sentences(line).any(is_problem)
}
