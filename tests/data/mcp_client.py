"""Calls an MCP server with the official client, and prints what it said as JSON.

usage: mcp_client.py CALLS SERVER [ARGUMENT]...    CALLS is a JSON list of [tool, arguments].
"""

import asyncio
import json
import os
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client


async def main(calls, program, *arguments):
    server = StdioServerParameters(command=program, args=list(arguments), env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        tools = [tool.name for tool in (await session.list_tools()).tools]
        results = []
        for tool, given in json.loads(calls):
            result = await session.call_tool(tool, given)
            results.append({"is_error": bool(result.is_error), "text": result.content[0].text})
    print(json.dumps({"tools": tools, "results": results}))


asyncio.run(main(*sys.argv[1:]))
