from ama.domain.secrets import MASK, Secrets

KEY = "sk-0123456789abcdef"


def test_a_secret_is_masked_at_any_depth_and_as_a_key():
    secrets = Secrets()
    secrets.add(KEY)
    assert secrets.mask_data({KEY: [{1: (KEY, 2)}]}) == {MASK: [{1: [MASK, 2]}]}
