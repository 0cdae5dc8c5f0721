"""The language that a person reads, and its encoding. English loads no catalogue."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Literal, TextIO

from ama.domain.phrase import in_language, phrase
from ama.domain.value import value

Language = Literal["en", "zh"]
LOCALES = Path(__file__).parent / "locales"
_LOCALE_VARIABLES = ("LC_ALL", "LC_MESSAGES", "LANG")
_SEPARATORS = {", ": "、", "; ": "；", ": ": "："}
_YES = ("y", "yes", "是", "是的", "好", "好的", "可以", "确认", "同意")
_NO = ("n", "no", "否", "不", "不是", "不要", "取消", "拒绝")


@value
class LanguageChoice:
    language: Language = "en"
    source: str = "default"


_chosen = LanguageChoice()


def choose_language(
    environ: Mapping[str, str], flag: str | None, configured: Iterable[tuple[str, object]]
) -> LanguageChoice:
    """`configured` holds each file's setting with its source, the strongest first."""
    asked = [("AMA_LANG", environ.get("AMA_LANG")), ("--lang", flag), *configured]
    for source, name in asked:
        if language := _language_of(name):
            return LanguageChoice(language, source)
        if name == "auto" and source != "AMA_LANG":
            break
    for variable in _LOCALE_VARIABLES:
        if locale := environ.get(variable):
            return LanguageChoice(_language_of(locale) or "en", variable)
    return LanguageChoice()


def use_language(choice: LanguageChoice) -> None:
    """The `ama` command calls this once, at its start."""
    global _chosen
    _chosen = choice


def current_language() -> LanguageChoice:
    return _chosen


def translate(text: str, language: Language | None = None) -> str:
    """A phrase in the person's language. Any other text stays as it is."""
    return text if (language or _chosen.language) == "en" else in_language(text, _chinese())


def tr(template: str, /, **fields: object) -> str:
    """A phrase, translated at once: for text that a face goes on to style, pad or join."""
    return translate(phrase(template, **fields))


def yes_or_no(typed: str) -> bool | None:
    """What an answer in either language says, or None if it says neither."""
    answer = typed.strip().lower()
    return True if answer in _YES else False if answer in _NO else None


def encoding_for(stream: TextIO) -> str:
    """A terminal has its locale's encoding, such as GBK. A pipe or file is always UTF-8."""
    # Python reports ASCII where no locale is set, and that terminal is UTF-8 all the same.
    return stream.encoding if stream.isatty() and stream.encoding != "ascii" else "utf-8"


def _language_of(name: object) -> Language | None:
    """Takes a locale's name too, such as `zh_CN.UTF-8` or `zh-Hans`."""
    code = name.strip().lower()[:3].rstrip("_-.") if isinstance(name, str) else ""
    return "zh" if code == "zh" else "en" if code == "en" else None


@cache
def _chinese() -> Callable[[str], str]:
    import gettext

    catalogue = gettext.translation("ama", LOCALES, ["zh_CN"])
    return lambda template: _SEPARATORS.get(template) or catalogue.gettext(template)
