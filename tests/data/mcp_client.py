"""Passes calls to an MCP server through the official client.

usage: mcp_client.py SERVER [ARGUMENT]...

It prints the names of the tools. Then it reads one `[tool, arguments]` from each line of stdin, and
prints the result. Each line in and out is JSON.
"""

import asyncio
import json
import os
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client


async def call(session, tool, arguments):
    progress = []

    async def note(_number, _total, message):
        progress.append(message)

    result = await session.call_tool(tool, arguments, progress_callback=note)
    text, *pictures = result.content
    return {
        "is_error": bool(result.is_error),
        "text": text.text,
        "pictures": [picture.data for picture in pictures],
        "progress": progress,
    }


async def main(program, *arguments):
    server = StdioServerParameters(command=program, args=list(arguments), env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        print(json.dumps([tool.name for tool in (await session.list_tools()).tools]), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            print(json.dumps(await call(session, *json.loads(line))), flush=True)


asyncio.run(main(*sys.argv[1:]))
