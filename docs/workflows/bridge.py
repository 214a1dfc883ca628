"""What both recipes share: submitting a request to crewline, and receiving its callback."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, Literal

import httpx
from standardwebhooks import Webhook, WebhookVerificationError

MAX_CALLBACK_BYTES = 8 * 1024 * 1024


def submit(kind: Literal["plans", "permissions"], *, run: str, step: str, title: str, body: str) -> str:
    """Asks for approval and returns the request's id. Repeating a step of a run returns the same id."""
    bridge = os.environ.get("CREWLINE_URL", "http://127.0.0.1:7433")
    response = httpx.post(
        f"{bridge}/v1/teams/{os.environ['CREWLINE_TEAM']}/{kind}",
        headers={"Authorization": f"Bearer {os.environ['CREWLINE_TOKEN']}", "Idempotency-Key": f"{run}:{step}"},
        json={
            "from": os.environ["CREWLINE_AGENT"],
            "title": title,
            "body": body,
            "expires_in": "1d",
            "callback_url": os.environ["CALLBACK_URL"],
            "metadata": {"run": run},
        },
        timeout=30,
    )
    if not response.is_success:
        raise RuntimeError(f"crewline answered {response.status_code}: {response.text}")
    return str(response.json()["id"])


@dataclass(frozen=True)
class Outcome:
    """How some request ended. Any agent can copy `run`, so compare `request_id` with the id that you saved."""

    request_id: str
    run: str
    approved: bool
    reason: str

    @classmethod
    def of(cls, request: dict[str, Any]) -> "Outcome":
        state, outcome = request["state"], request["outcome"]
        by_person = outcome["via"] not in ("api", "bridge")
        return cls(
            request_id=request["id"],
            run=str((request.get("metadata") or {}).get("run")),
            # A later revision is not the text that was submitted, and that text is what will be carried out.
            approved=state == "approved" and by_person and request["revision"] == 1,
            reason=outcome.get("text") or f"{state} via {outcome['via']}",
        )


def listen(resume: Callable[[Outcome], None]) -> HTTPServer:
    """Opens the port for callbacks. `serve_forever` then passes them to `resume`, one at a time.

    Runs start and resume on the thread that serves. A callback that overtakes `submit` therefore waits in the
    socket's queue until its run has been saved, and a duplicate waits until the original has been handled.
    """
    webhook = Webhook(os.environ["CREWLINE_CALLBACK_SECRET"])

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            self.send_response(self.receive())
            self.end_headers()

        def receive(self) -> HTTPStatus:
            length = self.headers.get("Content-Length", "")
            if not length.isdecimal() or int(length) > MAX_CALLBACK_BYTES:
                return HTTPStatus.BAD_REQUEST
            try:
                event = webhook.verify(self.rfile.read(int(length)), dict(self.headers))
            except WebhookVerificationError:
                return HTTPStatus.UNAUTHORIZED
            if event["type"] == "request.settled":
                resume(Outcome.of(event["data"]))
            # A callback that resumed nothing is acknowledged too, or the bridge would repeat it for days.
            return HTTPStatus.NO_CONTENT

    return HTTPServer(("127.0.0.1", int(os.environ.get("CALLBACK_PORT", "8400"))), Handler)
