"""The guide's two examples: a real model through `transformers`, and OpenAI's client with a local server."""

import http.server
import json
import threading

import pytest

from tests.agents.test_text_policy import last_listed
from tests.libraries.manual import run_section

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Chat(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", "content": last_listed(request["messages"][-1]["content"])}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"index": 0, "message": message}]}).encode())

    def log_message(self, *_):
        pass


def test_a_chat_client(scorpion, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Chat) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        results = run_section("A chat service", scorpion)["results"]
        server.shutdown()
    assert results.summary()["faults"] == {}
    assert len(results.transcript(results.deals[1])) == len(results.replay(results.deals[1]).actions) > 0


@pytest.mark.filterwarnings("ignore")
def test_a_real_model(scorpion):
    """The model is called, and the transcript stores its answers without the prompt."""
    import huggingface_hub

    try:
        huggingface_hub.hf_hub_download(MODEL, "model.safetensors")
    except OSError as error:
        pytest.skip(f"the model hub does not give {MODEL}: {error}")
    results = run_section("A local model", scorpion, deals=1)["results"]
    exchanges = results.transcript(results.deals[0])
    assert results.summary()["failed_calls"] == 0
    assert exchanges
    assert all(0 < len(one.answer) < len(one.prompt) for one in exchanges)
