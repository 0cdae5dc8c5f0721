import random
import string

from hypothesis import given
from hypothesis import strategies as st

from ama.domain.conversation.stream import BlockEnd, Delta, masking
from ama.domain.secrets import MASK, Secrets

KEY = "sk-0123456789abcdef"


def test_a_secret_is_masked_at_any_depth_and_as_a_key():
    secrets = Secrets()
    secrets.add(KEY)
    assert secrets.mask_data({KEY: [{1: (KEY, 2)}]}) == {MASK: [{1: [MASK, 2]}]}


def holding(length):
    key = "sk-" + "".join(random.Random(length).choices(string.ascii_letters, k=length))
    secrets = Secrets()
    secrets.add(key)
    return key, secrets


@given(st.sampled_from([48, 900]), st.integers(0, 35), st.integers(1, 60), st.integers(0, 20))
def test_sixteen_characters_of_a_key_are_masked_and_fewer_are_not(length, start, size, indent):
    key, secrets = holding(length)
    piece = key[start : start + size]
    shown = MASK if len(piece) >= 16 else piece
    assert secrets.mask(f"{' ' * indent}{piece}.{piece}") == f"{' ' * indent}{shown}.{shown}"


def streamed(text, size, secrets):
    events = []
    forward = masking(events.append, secrets)
    for at in range(0, len(text), size):
        forward(Delta("text_delta", 0, text[at : at + size]))
    forward(BlockEnd("text_end", 0))
    return "".join(event.delta for event in events[:-1])


@given(st.integers(1, 20), st.integers(1, 70))
def test_a_stream_shows_no_key_and_no_long_piece_wherever_it_is_cut(start, size):
    key, secrets = holding(48)
    assert streamed(f"a {key} is sk", size, secrets) == f"a {MASK} is sk"
    shown = streamed(f"a {key[start:]}.", size, secrets)
    assert shown.endswith(f"{MASK}.")
    assert key[start : start + 16] not in shown
