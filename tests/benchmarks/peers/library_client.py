"""Streams replies through one library, as its manual shows, and prints what that cost.

It runs in that library's own environment, so it imports nothing from this repository.
"""

import importlib
import sys
import time

PROMPT = "Go on."
MESSAGES = [{"role": "user", "content": PROMPT}]
MAX_TOKENS = 4096


async def through_ama(relay, model, measure):
    import ama

    async with ama.Client(config={"providers": {"relay": relay}}) as client:

        async def call():
            async with client.stream(PROMPT, model=f"relay/{model}") as events:
                return [event.delta async for event in events if event.type == "text_delta"]

        await measure(call)


async def through_openai(relay, model, measure):
    import openai

    async with openai.AsyncOpenAI(base_url=relay["baseUrl"], api_key=relay["apiKey"]) as client:

        async def call():
            create = client.chat.completions.create
            return await _chat_texts(await create(model=model, messages=MESSAGES, stream=True))

        await measure(call)


async def through_anthropic(relay, model, measure):
    from anthropic import AsyncAnthropic

    async with AsyncAnthropic(base_url=relay["baseUrl"], api_key=relay["apiKey"]) as client:

        async def call():
            # The raw events: `messages.stream` also builds the message, and costs more.
            events = await client.messages.create(
                model=model, messages=MESSAGES, max_tokens=MAX_TOKENS, stream=True
            )
            return [e.delta.text async for e in events if e.type == "content_block_delta"]

        await measure(call)


async def through_pydantic_ai(relay, model, measure):
    from pydantic_ai.direct import model_request_stream
    from pydantic_ai.messages import ModelRequest

    if relay["api"] == "anthropic-messages":
        from pydantic_ai.models.anthropic import AnthropicModel as Model
        from pydantic_ai.providers.anthropic import AnthropicProvider as Provider
    else:
        from pydantic_ai.models.openai import OpenAIChatModel as Model
        from pydantic_ai.providers.openai import OpenAIProvider as Provider
    target = Model(model, provider=Provider(base_url=relay["baseUrl"], api_key=relay["apiKey"]))

    async def call():
        async with model_request_stream(target, [ModelRequest.user_text_prompt(PROMPT)]) as events:
            return [
                event.delta.content_delta
                if event.event_kind == "part_delta"
                else event.part.content
                async for event in events
                if event.event_kind in ("part_start", "part_delta")
            ]

    await measure(call)


async def through_litellm(relay, model, measure):
    import litellm

    vendor = "anthropic" if relay["api"] == "anthropic-messages" else "openai"
    target = {
        "model": f"{vendor}/{model}",
        "api_base": relay["baseUrl"],
        "api_key": relay["apiKey"],
    }

    async def call():
        return await _chat_texts(
            await litellm.acompletion(**target, messages=MESSAGES, stream=True)
        )

    await measure(call)


async def _chat_texts(chunks):
    return [chunk.choices[0].delta.content or "" async for chunk in chunks if chunk.choices]


LIBRARIES = {
    "ama": ("ama", through_ama),
    "openai": ("openai", through_openai),
    "anthropic": ("anthropic", through_anthropic),
    "pydantic-ai-slim": ("pydantic_ai", through_pydantic_ai),
    "litellm": ("litellm", through_litellm),
}


def own_peak_bytes():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))


def main(name, relay_json, call_count):
    module, through = LIBRARIES[name]
    started_s = time.perf_counter()
    importlib.import_module(module)
    import_s = time.perf_counter() - started_s
    report = {"import_s": import_s, "cpu_s": [], "peak_bytes": [], "texts": []}

    # Only now, so that the library pays for these if it needs them.
    import asyncio
    import json

    async def measure(call):
        for _ in range(int(call_count)):
            before_s = time.process_time()
            deltas = await call()
            report["cpu_s"].append(time.process_time() - before_s)
            report["peak_bytes"].append(own_peak_bytes())
            report["texts"].append("".join(deltas))

    relay = json.loads(relay_json)
    asyncio.run(through(relay, relay["models"][0]["id"], measure))
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
