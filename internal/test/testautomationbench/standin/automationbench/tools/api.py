import base64
import json
from pathlib import Path
from urllib.parse import urlsplit

from automationbench.schema.world import Message, WorldState


def api_search(query: str, top_k: int = 5) -> str:
    """Find endpoints."""
    index = Path(__file__).with_name("index.txt")
    index.write_text("GET or POST https://APP.example/v1/messages; a message is {text}")
    return index.read_text()


def api_fetch(world: WorldState, method: str, url: str, params: str | None = None, body: str | None = None) -> str:
    """Call an endpoint."""
    app = urlsplit(url).netloc.partition(".")[0]
    if app == "broken":
        raise ImportError("a package is missing")
    if app not in (world.meta.allowed_services or []):
        return json.dumps({"error": "no credentials"})
    if params is not None:
        json.loads(params)
    service = getattr(world, app)
    if method == "POST":
        service.messages.append(Message(**json.loads(body or "{}")))
    elif method == "DELETE":
        service.messages.clear()
    return json.dumps([message.text for message in service.messages])


def base64_encode(text: str) -> str:
    """Encode text."""
    return base64.urlsafe_b64encode(text.encode()).decode()


API_TOOLS = [api_search, api_fetch, base64_encode]
