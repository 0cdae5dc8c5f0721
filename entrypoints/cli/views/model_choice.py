"""The words for why a model is the default."""

from ama.domain.phrase import translatable

REASONS = translatable(
    {
        "model_configured": "defaultModel in the config",
        "model_picked": "your choice",
        "provider_has_key": "{provider} has a key ({key}), and this is {reason}",
        "provider_answers": "{provider} answers without a key, and this is {reason}",
        "first_model": "its first model",
        "cheapest_suitable": "the lowest input price (${price:g}/M) with tool calling and a window "
        "of {window:tokens} or more",
        "none_suitable": "the first listed, as none has a known price, tool calling and a window "
        "of {window:tokens} or more",
    }
)
