from tests.support.catalog import Models
from tests.support.price_tables import differences


def test_a_changed_price_an_ended_model_and_a_newer_one_are_listed():
    registry = Models().registry
    rates = registry.model(registry.provider("xai"), "grok-4.7").prices.base
    theirs = {
        "grok-4.7": {"input": rates.input * 1.01, "output": 99},
        "grok-4.6": {"ends": "2030-01-01"},
        "grok-4.5": {"ends": "2030-03-01"},
        "grok-9": {},
        "grok-1": {},
    }

    assert list(differences(registry, {"x-ai": theirs}, {"xai": "x-ai"}, "2030-02-01")) == [
        "ended  xai/grok-4.6 on 2030-01-01",
        f"price  xai/grok-4.7 output: ours {rates.output:g}, theirs 99",
        "lacks  xai/grok-9",
    ]
