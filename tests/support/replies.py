"""Scripted replies, as the fake provider reads them."""


def calling(tool, arguments=None, **response):
    return {"steps": [{"toolCall": {"name": tool, "arguments": arguments or {}}}], **response}
