"""A small Bolt app that uses each part of Slack that the bridge does."""

import sys
import threading

from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_sdk import WebClient
from slack_sdk.models.blocks import ActionsBlock, ButtonElement, InputBlock, PlainTextInputElement, RichTextBlock
from slack_sdk.models.blocks import RichTextElementParts as Parts
from slack_sdk.models.blocks import RichTextSectionElement as Section
from slack_sdk.models.views import View

url, bot_token, app_token, channel = sys.argv[1:]
app = App(client=WebClient(token=bot_token, base_url=f"{url}/api/"))


@app.action("0")
def open_form(ack, body, client):
    ack()
    field = InputBlock(block_id="b", label="Your answer", element=PlainTextInputElement(action_id="a"))
    origin = body["container"]["message_ts"]
    view = View(type="modal", title="Reply", submit="Send", private_metadata=origin, blocks=[field])
    client.views_open(trigger_id=body["trigger_id"], view=view)


@app.view("")
def take_form(ack, body, view, client):
    typed = view["state"]["values"]["b"]["a"]["value"]
    if typed == "no":
        return ack(response_action="errors", errors={"b": "Say more"})
    ack()
    client.chat_update(channel=channel, ts=view["private_metadata"], text=f"{body['user']['id']} said {typed}")
    client.chat_postEphemeral(channel=channel, user=body["user"]["id"], text="Sent")


@app.event("message")
def take_message(event, client):
    if event.get("subtype") == "file_share":
        client.reactions_add(channel=event["channel"], timestamp=event["ts"], name="ok_hand")
        content = f"{event['text']} {event['files'][0]['name']}"
        client.files_upload_v2(channel=channel, thread_ts=event["thread_ts"], filename="copy.txt", content=content)


@app.command("/crewline")
def read_history(ack, respond, client):
    ack("Looking")
    card = client.conversations_history(channel=channel, include_all_metadata=True)["messages"][-1]
    pages = client.conversations_replies(channel=channel, ts=card["ts"], limit=2)
    count = sum(len(page["messages"]) for page in pages)
    respond(f"nonce {card['metadata']['event_payload']['nonce']}, {count} in its thread")


SocketModeHandler(app, app_token).connect()
words = RichTextBlock(elements=[Section(elements=[Parts.Text(text="Ship it? "), Parts.User(user_id="U501")])])
app.client.chat_postMessage(
    channel=channel,
    text="Ship it?",
    blocks=[words, ActionsBlock(elements=[ButtonElement(text="Reply", action_id="0", value="r")])],
    metadata={"event_type": "post", "event_payload": {"nonce": "n1"}},
)
threading.Event().wait(120)
