"""A LangGraph graph that drafts a plan, sleeps until a person decides, and carries it out if they approve.

Each argument is a task that starts a run. Without arguments, it only resumes the runs that it saved earlier.
"""

import os
import sqlite3
import sys
from typing import TypedDict
from uuid import uuid4

import bridge
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt
from openai import OpenAI


class State(TypedDict, total=False):
    task: str
    plan: str
    request_id: str
    approved: bool


def draft(state: State) -> State:
    response = OpenAI().responses.create(
        model=os.environ["OPENAI_DEFAULT_MODEL"], instructions="Write a short plan for this task.", input=state["task"]
    )
    return {"plan": response.output_text}


def ask(state: State, config: RunnableConfig) -> State:
    run = config["configurable"]["thread_id"]
    return {"request_id": bridge.submit("plans", run=run, step="plan", title=state["task"][:300], body=state["plan"])}


def wait(state: State) -> State:
    # LangGraph runs this node again from its start on resuming, which is why `ask` is a node of its own.
    answer = interrupt(state["request_id"])
    return {"approved": answer["approved"]}


def act(state: State) -> State:
    print(f"Carrying out: {state['plan']}")  # Your action goes here.
    return {}


builder = StateGraph(State).add_node(draft).add_node(ask).add_node(wait).add_node(act)
builder.add_edge(START, "draft").add_edge("draft", "ask").add_edge("ask", "wait")
builder.add_conditional_edges("wait", lambda state: "act" if state["approved"] else END)
graph = builder.compile(checkpointer=SqliteSaver(sqlite3.connect("langgraph-runs.db", check_same_thread=False)))


def start(task: str) -> None:
    state = graph.invoke(State(task=task), {"configurable": {"thread_id": uuid4().hex}}, durability="sync")
    print(f"Waiting for {state['request_id']}")


def resume(outcome: bridge.Outcome) -> None:
    config: RunnableConfig = {"configurable": {"thread_id": outcome.run}}
    if outcome.request_id not in [pause.value for pause in graph.get_state(config).interrupts]:
        return  # This is someone else's request, or a duplicate.
    graph.invoke(Command(resume={"approved": outcome.approved}), config, durability="sync")
    print(f"Finished: {outcome.reason}")


if __name__ == "__main__":
    with bridge.listen(resume) as server:
        for task in sys.argv[1:]:
            start(task)
        server.serve_forever()
