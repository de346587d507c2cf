import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import AnyHttpUrl
from standardwebhooks import Webhook

from tests import stack
from viewfuse_service.webhooks import allowed
from viewfuse_store.settings import Settings

SECRET = "whsec_" + base64.b64encode(b"thirty-two bytes of test secret!").decode()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers["content-length"]))
        earlier = self.server.received.setdefault(self.path, [])
        earlier.append((content, dict(self.headers)))
        self.send_response(
            {"/hooks/flaky": 204 if len(earlier) > 1 else 500, "/hooks/moved": 307}.get(self.path, 410)
        )
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


def test_deliveries_are_signed_retried_and_never_redirected(tmp_path):
    receiver = ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
    receiver.received = {}
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    base = f"http://127.0.0.1:{receiver.server_port}/hooks"
    with receiver, stack.serve(tmp_path / "data", webhook_allow=base, concurrency=1) as api:
        dataset = api.upload(stack.groups()[0])
        jobs = {
            path: api.run(dataset, n_clusters=3, webhook={"url": f"{base}/{path}", "secret": SECRET})
            for path in ("flaky", "moved", "gone")
        }

        def delivery(path):
            return api.read(f"jobs/{jobs[path]}")["webhook"]

        stack.eventually(
            lambda: delivery("flaky")["status"] == "delivered" and delivery("moved")["attempts"] >= 2
        )
        assert (delivery("gone")["status"], delivery("gone")["attempts"]) == ("failed", 1)
        assert SECRET not in api.get("/v1/jobs").text + api.log.read_text()
        receiver.shutdown()

    first, second = receiver.received["/hooks/flaky"]
    assert first[1]["webhook-id"] == second[1]["webhook-id"]
    event = Webhook(SECRET).verify(*second)
    assert (event["type"], event["data"]["id"]) == ("job.succeeded", jobs["flaky"])
    assert "/elsewhere" not in receiver.received


def test_no_destination_is_allowed_by_default(api, fitted):
    spec = {
        "dataset_id": api.read(f"jobs/{fitted}")["dataset_id"],
        "webhook": {"url": api.url, "secret": SECRET},
    }
    stack.problem(api.post("/v1/jobs", json=spec), 422, "webhook_not_allowed")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://hooks.example/team", True),
        ("https://HOOKS.example:443/team/a?b=c", True),
        ("https://hooks.example/teams", False),
        ("https://hooks.example/team/../admin", False),
        ("https://hooks.example/team/..%2Fadmin", False),
        ("http://hooks.example/team", False),
        ("https://hooks.example:8443/team", False),
        ("https://hooks.example.other.example/team", False),
        ("https://hooks.example@other.example/team", False),
    ],
)
def test_the_allow_list_matches_origin_and_whole_path_segments(url, expected):
    settings = Settings(webhook_allow="https://hooks.example/team, https://second.example")
    assert allowed(AnyHttpUrl(url), settings) is expected
