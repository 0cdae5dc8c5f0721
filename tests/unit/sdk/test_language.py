import copy
import pickle

import pytest

import ama
from ama.domain.errors import UsageError
from ama.domain.phrase import joined, phrase
from ama.domain.secrets import MASK, Secrets
from ama.testing import FakeClient

NO_PROMPT = "The prompt is empty. Say what you want done."
NO_PROMPT_ZH = "提示词为空。请说明你想做什么。"
KEY = "sk-0123456789abcdefghij"


def chinese(message):
    return ama.Client(language="zh", env={}).translate(message)


async def test_each_client_warns_in_its_own_language_and_sends_the_same_request():
    en, zh = (FakeClient("", "Hi.", config={"ui": {"language": name}}) for name in ("en", "zh"))
    for client in (zh, en):
        await client.run("hello")
    assert en.warnings == ["The model's reply was empty. Asking again."]
    assert zh.warnings == ["模型的回复为空，正在重新请求。"]
    assert en.requests[1].messages[-1].content == zh.requests[1].messages[-1].content


async def test_an_error_stays_english_until_it_is_translated_even_as_a_copy():
    client = FakeClient(config={"ui": {"language": "zh"}})
    with pytest.raises(ama.UsageError) as raised:
        await client.run(" ")
    error = raised.value
    for each in (error, copy.deepcopy(error), pickle.loads(pickle.dumps(error))):
        assert each.message == NO_PROMPT
        assert client.translate(each) == f"{error.code}: {NO_PROMPT_ZH}"


def test_an_error_about_an_object_that_cannot_be_pickled_can_be():
    with pytest.raises(ama.UsageError) as raised:
        ama.Client(cwd=lambda: None)
    assert pickle.loads(pickle.dumps(raised.value)).message == raised.value.message


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"env": {}}, NO_PROMPT),
        ({"env": {"LANG": "zh_CN.UTF-8"}}, NO_PROMPT_ZH),
        ({"env": {}, "config": {"ui": {"language": "zh"}}}, NO_PROMPT_ZH),
        ({"env": {}, "config": {"ui": {"language": "zh"}}, "language": "en"}, NO_PROMPT),
        ({"env": {"AMA_LANG": "zh"}, "language": "en"}, NO_PROMPT_ZH),
    ],
)
def test_the_language_is_chosen_as_for_the_command(options, expected):
    assert ama.Client(**{"config": {}, **options}).translate(phrase(NO_PROMPT)) == expected


def test_an_unknown_language_is_refused():
    with pytest.raises(ama.UsageError, match="language takes one of auto, en, zh"):
        ama.Client(language="fr")


def test_masking_keeps_a_translation_but_leaves_no_field_that_holds_a_secret():
    secrets = Secrets()
    secrets.add(KEY)
    clean, leaky = (UsageError(phrase("{name} is not set.", name=name)) for name in ("HOME", KEY))
    for error in (clean, leaky):
        secrets.mask_error(error)
    assert chinese(clean.message) == "HOME 未设置。"
    assert chinese(leaky.message) == f"{MASK} is not set."
    assert KEY.encode() not in pickle.dumps(leaky)


def test_chinese_sentences_are_joined_without_a_space_and_quoted_text_keeps_its_own():
    unset = phrase("{name} is not set.", name="甲。 乙")
    assert chinese(joined((unset, phrase(NO_PROMPT)))) == f"甲。 乙 未设置。{NO_PROMPT_ZH}"
