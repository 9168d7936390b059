"""Uses the server whose command line is given, through the official MCP client."""

import asyncio
import os
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client


async def main() -> None:
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=dict(os.environ))
    async with stdio_client(server) as (read, write), ClientSession(read, write) as session:
        await session.initialize()
        for tool in (await session.list_tools()).tools:
            print("tool", tool.name, tool.annotations.read_only_hint)
        for name, arguments in [
            ("memory_search", {"query": "deploy"}),
            ("memory_turn", {"step": "step-0000", "from": 1}),
            ("memory_read", {"path": "../memory.json"}),
        ]:
            result = await session.call_tool(name, arguments)
            print(name, "error:", result.is_error, result.content[0].text)


asyncio.run(main())
