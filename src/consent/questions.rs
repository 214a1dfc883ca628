//! Claude Code's `AskUserQuestion`, as one card after another.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::asker::{Asker, NoDecision, Verdict};
use crate::domain::{State, headline};
use crate::wire::NewEscalation;

#[derive(Deserialize)]
struct Question {
    question: String,
    #[serde(default)]
    options: Vec<Choice>,
    #[serde(default, rename = "multiSelect")]
    multiple: bool,
}

#[derive(Deserialize)]
struct Choice {
    label: String,
    description: Option<String>,
}

pub async fn ask(asker: &mut Asker<'_>, input: &Value) -> Result<Verdict, NoDecision> {
    let questions = Vec::<Question>::deserialize(&input["questions"]).ok().filter(|questions| !questions.is_empty());
    let questions = questions.ok_or_else(|| NoDecision("The questions are in a form that isn't known.".into()))?;
    let mut answers = Map::new();
    for (index, question) in questions.iter().enumerate() {
        let place = (questions.len() > 1).then(|| format!("Question {} of {}.", index + 1, questions.len()));
        let body = [question.details(), place.unwrap_or_default(), asker.unnamed_origin().markdown()];
        let escalation = NewEscalation {
            title: asker.unnamed_origin().titled(&headline(&question.question)),
            body: Some(body.join("\n\n").trim().into()),
            options: question.options.iter().map(|choice| choice.label.clone()).collect(),
            multiple: question.multiple,
            expires_in: Some(asker.time_left()),
            ring_after: asker.ring_after,
            collects: true,
            thread: asker.thread.clone(),
            ..Default::default()
        };
        let decided = asker.ask("escalations", |from| NewEscalation { from, ..escalation.clone() }).await?;
        if decided.request.state != State::Answered {
            return Err(NoDecision("The question was closed without an answer.".into()));
        }
        answers.insert(question.question.clone(), decided.request.words().trim_start().into());
    }
    let mut input = input.clone();
    input["answers"] = answers.into();
    Ok(Verdict::Allow(Some(input)))
}

impl Question {
    /// What the title and the buttons have no room for.
    fn details(&self) -> String {
        let whole = (headline(&self.question) != self.question).then(|| format!("{}\n", self.question));
        let described = |choice: &Choice| Some(format!("- **{}**: {}", choice.label, choice.description.as_ref()?));
        whole.into_iter().chain(self.options.iter().filter_map(described)).collect::<Vec<_>>().join("\n")
    }
}
