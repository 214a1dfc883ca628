//! A teammate's plan file. Claude Code sends the lead what that holds after the hook, whatever the hook returned.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::consent::Verdict;

pub(super) struct PlanFile<'a> {
    path: &'a Path,
    /// The path is part of the call's input, so a file that never held the plan is not ours to write.
    held_the_plan: bool,
}

impl<'a> PlanFile<'a> {
    /// To be called before people are asked.
    pub fn of(input: &'a Value) -> Self {
        let path = Path::new(input["planFilePath"].as_str().unwrap_or_default());
        Self { path, held_the_plan: fs::read_to_string(path).is_ok_and(|text| input["plan"] == text) }
    }

    /// Lets an approval stand only if no other text can take its place.
    pub fn pin(&self, verdict: Verdict) -> Verdict {
        let Verdict::Allow(Some(input)) = &verdict else { return verdict };
        let approved = input["plan"].as_str().unwrap_or_default();
        let is_pinned = match fs::read_to_string(self.path) {
            Ok(text) if text.trim_end() == approved.trim_end() => true,
            _ if self.held_the_plan => fs::write(self.path, approved).is_ok(),
            _ => !self.path.exists(),
        };
        let otherwise = "The plan file doesn't hold the text that was approved. Present the plan again.";
        if is_pinned { verdict } else { Verdict::Deny(otherwise.into()) }
    }
}
