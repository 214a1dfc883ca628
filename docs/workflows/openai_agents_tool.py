"""An agent of the OpenAI Agents SDK whose tool runs only once a person has allowed the call.

Each argument is a task that starts a run. Without arguments, it only resumes the runs that it saved earlier.
"""

import asyncio
import sqlite3
import sys
from textwrap import indent
from uuid import uuid4

import bridge
from agents import Agent, Runner, RunResult, RunState, function_tool


@function_tool(needs_approval=True)
def deploy(version: str) -> str:
    """Deploys a version to production."""
    print(f"Carrying out: deploy {version}")  # Your action goes here.
    return f"Version {version} is live."


agent = Agent(name="Deployer", instructions="Deploy what you are asked to deploy.", tools=[deploy])
db = sqlite3.connect("agent-runs.db", isolation_level=None)
db.execute("CREATE TABLE IF NOT EXISTS paused (request_id TEXT PRIMARY KEY, run TEXT, state TEXT)")


def pause_or_finish(run: str, result: RunResult) -> None:
    if not result.interruptions:
        print(f"Finished: {result.final_output}")
        return
    # If the model made several calls, the run pauses again for each of the others.
    state = result.to_state()
    call = state.get_interruptions()[0]
    body = indent(call.arguments or "{}", "    ")  # The indent makes it a code block.
    request_id = bridge.submit("permissions", run=run, step=str(call.call_id), title=f"Call {call.name}", body=body)
    db.execute("INSERT INTO paused VALUES (?, ?, ?)", (request_id, run, state.to_string()))
    print(f"Waiting for {request_id}")


async def start(task: str) -> None:
    pause_or_finish(uuid4().hex, await Runner.run(agent, task))


async def resume(outcome: bridge.Outcome) -> None:
    key = (outcome.request_id, outcome.run)
    saved = db.execute("SELECT state FROM paused WHERE request_id = ? AND run = ?", key).fetchone()
    if saved is None:
        return  # This is someone else's request, or a duplicate.
    state = await RunState.from_string(agent, saved[0])
    call = state.get_interruptions()[0]
    if outcome.approved:
        state.approve(call)
    else:
        state.reject(call, rejection_message=f"No person allowed this call: {outcome.reason}")
    # The row goes first, so that a failure after the tool has run can't lead to running it again.
    db.execute("DELETE FROM paused WHERE request_id = ? AND run = ?", key)
    pause_or_finish(outcome.run, await Runner.run(agent, state))


if __name__ == "__main__":
    with asyncio.Runner() as loop, bridge.listen(lambda outcome: loop.run(resume(outcome))) as server:
        for task in sys.argv[1:]:
            loop.run(start(task))
        server.serve_forever()
