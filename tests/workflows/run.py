"""Runs the recipes in docs/workflows against a real bridge and a scripted model, all on loopback.

Usage: python tests/workflows/run.py PATH_TO_CREWLINE [unittest's arguments]
"""

import base64
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

import httpx
from standardwebhooks import Webhook

RECIPES = Path(__file__).resolve().parents[2] / "docs" / "workflows"
SECRET = "whsec_" + base64.b64encode(os.urandom(24)).decode()
PATIENCE = 60
CONFIG = """
[server]
listen = "127.0.0.1:{port}"
state_dir = "state"

[people.ana]

[teams.shop]
approvers = ["ana"]
callbacks = ["{callback_url}"]
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(what, check):
    deadline = time.monotonic() + PATIENCE
    while not (found := check()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what}")
        time.sleep(0.02)
    return found


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def hidden_fields(page):
    return dict(re.findall(r'<input type="hidden" name="(csrf|revision)" value="([^"]*)"', page.text))


def scripted_response(request):
    """Writes a plan if it has no tools. Otherwise it deploys each version in the task, and then says so."""
    if request.get("tools") and len(request["input"]) == 1:
        output = [
            {"type": "function_call", "call_id": uuid4().hex, "name": "deploy", "arguments": f'{{"version": "{v}"}}'}
            for v in re.findall(r"\d\.\d", request["input"][0]["content"])
        ]
    else:
        text = {"type": "output_text", "text": "done" if request.get("tools") else "deploy 2.1", "annotations": []}
        output = [{"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [text]}]
    return {"id": uuid4().hex, "object": "response", "status": "completed", "output": output}


class Relay(BaseHTTPRequestHandler):
    """Plays the model, and passes on what the recipe and the bridge send each other, so a test can see and delay it."""

    def do_POST(self):
        case = self.server.case
        body = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        if self.path == "/model/responses":
            status, answer = 200, json.dumps(scripted_response(json.loads(body))).encode()
        elif self.path == "/callback":
            case.callback_sent.set()
            try:
                status, answer = case.post_callback(body, headers), b""
                case.callbacks[json.loads(body)["data"]["id"]] = (body, headers, status)
            except httpx.TransportError:
                status, answer = 502, b""
                case.callback_failed.set()
        else:
            response = case.http.post(self.path, content=body, headers=headers)
            status, answer = response.status_code, response.content
            case.submitted.append(response.json())
            case.submit_may_return.wait(PATIENCE)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


class WithBridge:
    """Every test has a bridge of its own."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.submitted, self.callbacks = [], {}
        self.submit_may_return, self.callback_sent, self.callback_failed = (threading.Event() for _ in range(3))
        self.submit_may_return.set()

        relay = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Relay))
        relay.case = self
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        self.addCleanup(relay.shutdown)
        self.relay_url = f"http://127.0.0.1:{relay.server_port}"
        self.callback_url = f"{self.relay_url}/callback"

        port = free_port()
        url = f"http://127.0.0.1:{port}"
        self.env = {"HOME": str(self.folder), "CREWLINE_CALLBACK_SECRET": SECRET}
        (self.folder / "crewline.toml").write_text(CONFIG.format(port=port, callback_url=self.callback_url))
        self.bridge = self.spawn("bridge", [BINARY, "serve"], self.env)
        until("the bridge", lambda: is_listening(port))
        self.http = self.enterContext(httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False))
        self.http.get("/healthz").raise_for_status()
        self.tokens = {
            name: self.cli("token", "create", "--team", "shop", "--agent", name) for name in ("deploy", "other")
        }
        self.recipe_port = free_port()

        self.browser = self.enterContext(
            httpx.Client(base_url=url, headers={"Origin": url}, follow_redirects=True, trust_env=False)
        )
        link = re.search(r"/login/\S+", self.cli("login", "ana"))[0]
        inbox = self.browser.post(link, data=hidden_fields(self.browser.get(link))).raise_for_status()
        # A session lives under a path of its own.
        self.browser.base_url = inbox.url.copy_with(query=None, fragment=None)

    def cli(self, *args):
        return subprocess.check_output([BINARY, *args], cwd=self.folder, env=self.env, text=True, timeout=30).strip()

    def spawn(self, name, command, env):
        with open(self.folder / f"{name}.out", "a") as out, open(self.folder / f"{name}.err", "a") as err:
            process = subprocess.Popen(command, cwd=self.folder, env=env, stdout=out, stderr=err)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process


class DocsExample(WithBridge, unittest.TestCase):
    def test_it_waits_through_a_restart_and_asks_once(self):
        source = re.search(r"```python\n(.*?)```", (RECIPES.parent / "agents.md").read_text(), re.DOTALL)[1]
        token = self.cli("token", "create", "--team", "shop", "--agent", "coder")
        env = {"CREWLINE_URL": str(self.http.base_url), "CREWLINE_TOKEN": token}
        script = self.spawn("example", [sys.executable, "-c", source], env)

        def waiting():
            listed = self.http.get("/v1/teams/shop/requests", headers={"Authorization": f"Bearer {token}"})
            return listed.json()["items"]

        until("its question", waiting)
        self.bridge.kill()
        self.bridge.wait()
        self.spawn("bridge", [BINARY, "serve"], self.env)
        until("the bridge", lambda: is_listening(self.http.base_url.port))
        [question] = waiting()
        path = f"/requests/{question['id']}"
        fields = hidden_fields(self.browser.get(path)) | {"option": "0"}
        self.browser.post(path, files={name: (None, value) for name, value in fields.items()}).raise_for_status()
        self.assertEqual(script.wait(PATIENCE), 0)
        self.assertEqual((self.folder / "example.out").read_text(), "Redis\n")


class Cases(WithBridge):
    """What must hold for each recipe."""

    def launch(self, *tasks):
        env = self.env | {
            "CREWLINE_URL": self.relay_url,
            "CREWLINE_TEAM": "shop",
            "CREWLINE_AGENT": "deploy",
            "CREWLINE_TOKEN": self.tokens["deploy"],
            "CALLBACK_URL": self.callback_url,
            "CALLBACK_PORT": str(self.recipe_port),
            "OPENAI_BASE_URL": f"{self.relay_url}/model",
            "OPENAI_API_KEY": "unused",
            "OPENAI_DEFAULT_MODEL": "scripted",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "LANGSMITH_TRACING": "false",
        }
        self.process = self.spawn("recipe", [sys.executable, "-uB", RECIPES / self.recipe, *tasks], env)

    def printed(self, prefix):
        errors = (self.folder / "recipe.err").read_text()
        self.assertNotIn("Traceback", errors)
        return re.findall(f"^{prefix} (.*)\n", (self.folder / "recipe.out").read_text(), re.MULTILINE)

    def paused_on(self, index):
        until("the run to pause", lambda: len(self.printed("Waiting for")) > index)
        return self.submitted[index]

    def start(self, task="Deploy 2.1"):
        self.launch(task)
        return self.paused_on(0)

    def decide(self, request, action):
        label = {"approve": "Approve|Allow", "reject": "Reject|Deny"}[action]
        path = f"/requests/{request['id']}"
        page = self.browser.get(path)
        button = re.search(f'name="action" value="([^"]*)"[^>]*>(?:{label})<', page.text)
        self.assertIsNotNone(button, page.text)
        fields = hidden_fields(page) | {"action": button[1]}
        self.browser.post(path, files={name: (None, value) for name, value in fields.items()}).raise_for_status()

    def api(self, agent, path, **body):
        headers = {"Authorization": f"Bearer {self.tokens[agent]}"}
        return self.http.post(path, headers=headers, json={"from": agent, **body}).raise_for_status().json()

    def post_callback(self, body, headers):
        url = f"http://127.0.0.1:{self.recipe_port}/"
        return httpx.post(url, content=body, headers=headers, timeout=PATIENCE, trust_env=False).status_code

    def post_approval(self, request, secret, via="web", revision=1):
        """Posts an approval that the bridge did not send."""
        data = request | {"state": "approved", "revision": revision, "outcome": {"by": ["ana"], "via": via}}
        body, now = json.dumps({"type": "request.settled", "data": data}), datetime.now(UTC)
        signature = Webhook(secret).sign("m", now, body)
        headers = {"webhook-id": "m", "webhook-timestamp": str(int(now.timestamp())), "webhook-signature": signature}
        return self.post_callback(body, headers)

    def handled(self, request):
        """Waits for the recipe to acknowledge the callback, which it does only after acting on it."""
        body, headers, status = until("the callback", lambda: self.callbacks.get(request["id"]))
        self.assertEqual(status, 204)
        return body, headers

    def settle(self, request, action):
        self.decide(request, action)
        return self.handled(request)

    def expect(self, *actions, finished=1):
        self.assertEqual(self.printed("Carrying out:"), list(actions))
        self.assertEqual(len(self.printed("Finished:")), finished)

    def test_approval_acts_once_despite_a_duplicate(self):
        request = self.start()
        self.expect(finished=0)
        callback = self.settle(request, "approve")
        self.expect("deploy 2.1")
        self.assertEqual(self.post_callback(*callback), 204)
        self.expect("deploy 2.1")
        self.assertEqual(len(self.submitted), 1)

    def test_rejection_does_not_act(self):
        self.settle(self.start(), "reject")
        self.expect()

    def test_withdrawal_does_not_act(self):
        request = self.start()
        self.api("deploy", f"/v1/requests/{request['id']}/withdraw")
        self.handled(request)
        self.expect()

    def test_another_agents_approval_leaves_the_run_waiting(self):
        request = self.start()
        copied = {name: request[name] for name in ("title", "body", "metadata")}
        path = f"/v1/teams/shop/{request['kind']}s"
        for fields in (copied, {"title": "No metadata", "body": "None"}):
            self.settle(self.api("other", path, callback_url=self.callback_url, expires_in="1h", **fields), "approve")
            self.expect(finished=0)
        self.settle(request, "approve")
        self.expect("deploy 2.1")

    def test_a_bad_signature_is_refused(self):
        request = self.start()
        self.assertEqual(self.post_approval(request, os.urandom(24)), 401)
        self.assertEqual(self.post_callback(b"{}", {}), 401)
        self.expect(finished=0)
        self.assertEqual(self.post_approval(request, SECRET), 204)
        self.expect("deploy 2.1")

    def test_only_a_persons_approval_of_the_submitted_text_counts(self):
        flaws = [{"via": "api"}, {"via": "bridge"}, {"revision": 2}]
        self.launch(*["Deploy 2.1"] * len(flaws))
        for index, flaw in enumerate(flaws):
            self.assertEqual(self.post_approval(self.paused_on(index), SECRET, **flaw), 204)
        self.expect(finished=len(flaws))

    def test_a_callback_may_overtake_the_submit_call(self):
        self.submit_may_return.clear()
        self.launch("Deploy 2.1")
        request = until("the request", lambda: self.submitted)[0]
        self.decide(request, "approve")
        until("the callback", self.callback_sent.is_set)
        time.sleep(0.5)  # Long enough for a receiver that would drop the callback to do so.
        self.assertEqual(self.printed("Waiting for"), [])
        self.submit_may_return.set()
        self.handled(request)
        self.expect("deploy 2.1")

    def test_a_decision_made_while_the_recipe_is_down_arrives_later(self):
        request = self.start()
        self.process.kill()
        self.process.wait()
        self.decide(request, "approve")
        until("a failed callback", self.callback_failed.is_set)
        self.launch()
        self.handled(request)
        self.expect("deploy 2.1")


class LangGraph(Cases, unittest.TestCase):
    recipe = "langgraph_plan.py"


class OpenAIAgents(Cases, unittest.TestCase):
    recipe = "openai_agents_tool.py"

    def test_each_of_two_calls_needs_its_own_approval(self):
        first = self.start("Deploy 2.1 and 2.2")
        callback = self.settle(first, "approve")
        self.assertEqual(self.post_callback(*callback), 204)
        self.expect("deploy 2.1", finished=0)
        second = self.paused_on(1)
        self.assertIn("2.2", second["body"])
        self.settle(second, "reject")
        self.expect("deploy 2.1")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    BINARY = Path(sys.argv.pop(1)).resolve()
    unittest.main(verbosity=2)
