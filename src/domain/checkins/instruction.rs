//! What an approver has told an agent for all of its check-ins.

use serde::{Deserialize, Serialize};

use crate::domain::{AgentName, InstructionId, PersonName, Time};

pub const INSTRUCTION_CHARS: usize = 500;
pub const INSTRUCTIONS_OF_AGENT: usize = 10;
pub const INSTRUCTIONS_OF_TEAM: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instruction {
    pub id: InstructionId,
    pub agent: AgentName,
    pub text: String,
    pub by: PersonName,
    pub at: Time,
}
