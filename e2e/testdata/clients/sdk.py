"""Plays one conversation with a tool, on the SDK and API that the first argument names.

It knows nothing of the gateway: only its environment's base URL leads there. Turns alternate between
streamed and whole replies.
"""

import asyncio
import itertools
import sys

client_name, task = sys.argv[1:]
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}


def openai_chat():
    from openai import OpenAI

    client = OpenAI()
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": task}]
    tools = [{"type": "function", "function": {"name": "run", "parameters": SCHEMA}}]
    for streamed in itertools.cycle([True, False]):
        if streamed:
            with client.chat.completions.stream(model="m", messages=messages, tools=tools) as stream:
                reply = stream.get_final_completion().choices[0].message
        else:
            reply = client.chat.completions.create(model="m", messages=messages, tools=tools).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages += [reply, {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "checked"}]


def openai_responses():
    from openai import OpenAI

    client = OpenAI()
    tools = [{"type": "function", "name": "run", "parameters": SCHEMA}]
    common = {"model": "m", "instructions": "Be brief.", "tools": tools}
    with client.responses.stream(input=task, **common) as stream:
        reply = stream.get_final_response()
    while reply.output[0].type == "function_call":
        result = {"type": "function_call_output", "call_id": reply.output[0].call_id, "output": "checked"}
        reply = client.responses.create(input=[result], previous_response_id=reply.id, **common)
    return reply.output_text


def anthropic():
    from anthropic import Anthropic

    client, messages = Anthropic(), [{"role": "user", "content": task}]
    tools = [{"name": "run", "input_schema": SCHEMA}]
    common = {"model": "m", "max_tokens": 100, "system": "Be brief.", "tools": tools}
    for streamed in itertools.cycle([True, False]):
        if streamed:
            with client.messages.stream(messages=messages, **common) as stream:
                reply = stream.get_final_message()
        else:
            reply = client.messages.create(messages=messages, **common)
        if reply.stop_reason != "tool_use":
            return reply.content[0].text
        result = {"type": "tool_result", "tool_use_id": reply.content[0].id, "content": "checked"}
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]


def openai_agents():
    from agents import Agent, Runner, function_tool

    @function_tool
    def run(command: str) -> str:
        return "checked"

    async def play():
        result = Runner.run_streamed(Agent(name="helper", instructions="Be brief.", tools=[run]), task)
        async for _ in result.stream_events():
            pass
        return result.final_output

    return asyncio.run(play())


print(globals()[client_name]())
