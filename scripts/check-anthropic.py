#!/usr/bin/env python3
"""Checks our side of Anthropic's API against Anthropic's own Python SDK, with no network.

The requests that the Go tests expect must fit the SDK's types, with no unknown member, and the SDK must
read the tests' stream as the same message as we do. scripts/check-anthropic.sh installs it and runs this.
"""

import json
import sys
import types
import typing
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import anthropic.types
from anthropic.lib.streaming._messages import accumulate_event
from anthropic.types import message_create_params
from pydantic import TypeAdapter
from typing_extensions import get_type_hints, is_typeddict

ROOT = Path(__file__).resolve().parent.parent


def fits(value: Any, kind: Any) -> bool:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if is_typeddict(kind):
        fields = get_type_hints(kind)
        marked = get_type_hints(kind, include_extras=True)
        required = {name for name, hint in marked.items() if str(hint).startswith("typing.Required[")}
        if not isinstance(value, dict) or not required <= value.keys() <= fields.keys():
            return False
        return all(fits(member, fields[name]) for name, member in value.items())
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, option) for option in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin in (Iterable, list):
        return isinstance(value, list) and all(fits(element, arguments[0]) for element in value)
    if origin is dict:
        return isinstance(value, dict)
    return kind is object or type(value) is kind


def is_request(request: dict[str, Any]) -> bool:
    return fits(request, message_create_params.MessageCreateParams)


def main() -> None:
    lines = (ROOT / "agent/anthropic/testdata/requests.jsonl").read_text().splitlines()
    for number, line in enumerate(lines, 1):
        if not is_request(json.loads(line)):
            sys.exit(f"request {number} does not fit the SDK's types")
    for right, wrong in [("tool_use_id", "call_id"), ('"ephemeral"', '"forever"'), ("input_schema", "parameters")]:
        if is_request(json.loads(lines[1].replace(right, wrong))):
            sys.exit(f"the check itself is broken: it accepts {wrong}")
    if is_request({"model": "m", "messages": []}):
        sys.exit("the check itself is broken: it accepts a request with no max_tokens")

    example = ROOT / "internal/stream/testdata/messages-anthropic"
    events: TypeAdapter[Any] = TypeAdapter(anthropic.types.RawMessageStreamEvent)
    message: Any = None
    buffers: dict[int, bytes] = {}
    for line in example.with_suffix(".sse").read_text().splitlines():
        if line.startswith("data:") and '"ping"' not in line:
            event = events.validate_json(line.removeprefix("data:"))
            message = accumulate_event(event=event, current_snapshot=message, json_bufs=buffers)
    whole = anthropic.types.Message.model_validate_json(example.with_suffix(".json").read_text())
    if message.model_dump(exclude_none=True) != whole.model_dump(exclude_none=True):
        sys.exit("the SDK reads the stream as another message")
    print(f"{len(lines)} requests and a stream agree with anthropic {anthropic.__version__}")


if __name__ == "__main__":
    main()
