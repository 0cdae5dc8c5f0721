"""Documents in the shape of models.dev's api.json."""

import json


def upstream_model(price=1, **changes):
    return {
        "name": "Some model",
        "reasoning": False,
        "tool_call": True,
        "modalities": {"input": ["text"], "output": ["text"]},
        "limit": {"context": 100_000, "output": 4000},
        "cost": {"input": price, "output": 2},
        **changes,
    }


def api_json(**vendors):
    return json.dumps({name: {"models": models} for name, models in vendors.items()}).encode()
