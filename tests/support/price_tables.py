"""Lists where ama's models and prices differ from litellm's and genai-prices': `make prices`."""

import json
import re
from datetime import UTC, datetime
from importlib.metadata import distribution
from math import isclose

from ama.domain.models.families import Families
from tests.support.catalog import Models

RATES = ("input", "output", "cache_read")
TOLERANCE = 0.02
LITELLM_FILE = "litellm/model_prices_and_context_window_backup.json"
LITELLM_RATES = ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost")
# Their names for our providers, where those differ.
LITELLM_IDS = {
    "google": "gemini",
    "zhipu": "zai",
    "together": "together_ai",
    "fireworks": "fireworks_ai",
}
GENAI_IDS = {"moonshot": "moonshotai", "zhipu": "zai", "xai": "x-ai"}


def litellm_table():
    """Provider, then model id, then its rates in dollars per million tokens and its end date."""
    table = {}
    for key, row in json.loads(
        distribution("litellm").locate_file(LITELLM_FILE).read_bytes()
    ).items():
        if row.get("mode") in ("chat", "responses"):
            provider = row["litellm_provider"]
            named = zip(RATES, LITELLM_RATES, strict=True)
            rates = {ours: row[theirs] * 1e6 for ours, theirs in named if row.get(theirs)}
            entry = {**rates, "ends": row.get("deprecation_date")}
            table.setdefault(provider, {})[key.removeprefix(f"{provider}/")] = entry
    return table


def genai_table(now):
    from genai_prices.data import providers

    def rates(model):
        prices = model.get_prices(now)
        listed = {name: getattr(prices, f"{name}_mtok", None) for name in RATES}
        return {name: float(getattr(rate, "base", rate)) for name, rate in listed.items() if rate}

    return {each.id: {model.id: rates(model) for model in each.models} for each in providers}


def differences(registry, table, their_ids, today):
    """One line for each price that differs, each model that has ended and each newer one."""
    for provider in registry.visible_providers():
        # OpenRouter's prices change daily, and each of its replies states the cost.
        if not provider.vendors or provider.id == "openrouter":
            continue
        theirs = table.get(their_ids.get(provider.id, provider.id), {})
        # Both tables give the prices of a Chinese vendor's international site.
        channel = next((name for name, each in provider.channels.items() if each.is_intl), None)
        ours = registry.model_ids(provider)
        families = Families(ours)
        for model_id, entry in sorted(theirs.items()):
            name, ends = f"{provider.id}/{model_id}", entry.get("ends")
            has_ended = bool(ends) and ends < today
            if model_id in ours:
                model = registry.model(provider, model_id, channel)
                if model.status == "deprecated":
                    continue
                if has_ended:
                    yield f"ended  {name} on {ends}"
                yield from _price_differences(name, model, entry)
            elif not (has_ended or re.search(r"\d{4}", model_id)) and families.sibling_of(model_id):
                yield f"lacks  {name}"


def _price_differences(name, model, entry):
    for rate in RATES:
        ours = getattr(model.prices.base, rate) if model.prices else 0
        if rate in entry and not isclose(ours, entry[rate], rel_tol=TOLERANCE):
            yield f"price  {name} {rate}: ours {ours:g}, theirs {entry[rate]:g}"


def main():
    now, registry = datetime.now(UTC), Models().registry
    for package, table, their_ids in (
        ("litellm", litellm_table(), LITELLM_IDS),
        ("genai-prices", genai_table(now), GENAI_IDS),
    ):
        lines = sorted(differences(registry, table, their_ids, now.date().isoformat()))
        print(f"## {len(lines)} differences from {package} {distribution(package).version}\n")
        print("\n".join(["```text", *lines, "```\n"]))


if __name__ == "__main__":
    main()
