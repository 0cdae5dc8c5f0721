"""`import ama`, CPU per event, and 200 sessions at once: `python -m tests.benchmarks.sdk`.

The server is another process. It sends one event an HTTP chunk, each word naming its prompt, so
every stream is checked for being whole and its own.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
import time

import ama

SESSIONS = 200
EVENTS_EACH = 1000
EVENTS_ALONE = 40_000
ROUNDS = 5
IMPORT = "import time; t = time.perf_counter(); {}; print(time.perf_counter() - t)"


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def event(delta, finish=None):
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return chunk(f"data: {json.dumps(head | {'choices': [choice]})}\n\n".encode())


async def serve():
    waiting = []

    async def answer(reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        size = int(head.partition(b"content-length:")[2].split()[0])
        prompt = json.loads(await reader.readexactly(size))["messages"][-1]["content"]
        word, events, together = prompt.split()
        # Nobody is answered until all are connected, so the streams do run at once.
        waiting.append(turn := asyncio.Event())
        if len(waiting) == int(together):
            while waiting:
                waiting.pop().set()
        await turn.wait()
        writer.write(
            b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n"
            b"transfer-encoding: chunked\r\nconnection: close\r\n\r\n"
        )
        for _ in range(int(events) // 100):
            writer.write(event({"content": word}) * 100)
            await writer.drain()
            await asyncio.sleep(0)
        writer.write(event({}, "stop") + chunk(b"data: [DONE]\n\n") + chunk(b""))
        writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=SESSIONS)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


async def bare(client, prompt):
    return [e.delta async for e in client.stream(prompt) if e.type == "text_delta"]


async def in_session(client, prompt):
    async with client.session() as session:
        pieces = [piece async for piece in session.stream(prompt).text()]
        assert [message.role for message in session.messages][-2:] == ["user", "assistant"]
        assert session.messages[-1].text == "".join(pieces)
    return pieces


async def with_openai(client, prompt):
    messages = [{"role": "user", "content": prompt}]
    stream = await client.chat.completions.create(model="m", messages=messages, stream=True)
    return [text async for each in stream if (text := each.choices[0].delta.content)]


async def cpu_per_event_us(read, client, streams, events):
    async def checked(word):
        assert await read(client, f"{word} {events} {streams}") == [word] * events

    started = time.process_time()
    await asyncio.gather(*(checked(f"w{number:03}.") for number in range(streams)))
    return (time.process_time() - started) / (streams * events) * 1e6


async def measure(url, folder):
    from openai import AsyncOpenAI

    row = {"api": "openai-completions", "baseUrl": url, "apiKey": "unused"}
    config = {"defaultModel": "local/m", "providers": {"local": row}}
    env = {"AMA_CONFIG_DIR": folder, "AMA_DATA_DIR": folder}
    async with (
        ama.Client(config=config, env=env) as client,
        AsyncOpenAI(base_url=url, api_key="unused") as peer,
    ):
        cases = {
            "openai": (with_openai, peer, 1, EVENTS_ALONE // 4),
            "bare stream": (bare, client, 1, EVENTS_ALONE),
            "one session": (in_session, client, 1, EVENTS_ALONE),
            f"{SESSIONS} sessions": (in_session, client, SESSIONS, EVENTS_EACH),
        }
        rounds = [[await cpu_per_event_us(*case) for case in cases.values()] for _ in range(ROUNDS)]
    theirs, _, one, many = best = [min(figures) for figures in zip(*rounds, strict=True)]
    for name, figure in zip(cases, best, strict=True):
        print(f"{name:28}{figure:7.1f} µs of CPU per event, {figure / theirs:.2f}x openai")
    print(f"{f'{SESSIONS} sessions against one':28}{many / one:7.2f}x")


def main():
    for statement in ("import ama", "from ama import Client"):
        argv = [sys.executable, "-c", IMPORT.format(statement)]
        best_s = min(float(subprocess.check_output(argv)) for _ in range(ROUNDS))
        print(f"{statement:28}{best_s * 1000:7.1f} ms")
    argv = [sys.executable, "-m", "tests.benchmarks.sdk", "serve"]
    with (
        subprocess.Popen(argv, stdout=subprocess.PIPE) as server,
        tempfile.TemporaryDirectory() as d,
    ):
        try:
            asyncio.run(measure(f"http://127.0.0.1:{int(server.stdout.readline())}/v1", d))
        finally:
            server.kill()


if __name__ == "__main__":
    asyncio.run(serve()) if sys.argv[1:] == ["serve"] else main()
