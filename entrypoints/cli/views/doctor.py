"""The findings of `ama doctor`, as text and as JSON."""

from collections.abc import Sequence

from rich.cells import cell_len

from ama.application.models.diagnose import Finding, Topic
from ama.cli.output import say
from ama.cli.views.model_choice import REASONS
from ama.common.columns import ljust
from ama.common.language import current_language, tr, translate
from ama.common.presenter import word
from ama.domain.phrase import phrase, translatable

_LEVELS = translatable({"ok": "ok", "warning": "warning", "error": "error"})
TOPICS: dict[Topic, str] = translatable(
    {
        "config": "Config",
        "keys": "Keys",
        "hooks": "Hooks",
        "skills": "Skills",
        "files": "Files",
        "loaded": "Loaded",
        "sandbox": "Sandbox",
        "provider": "{provider}",
        "model": "Model",
        "fallback": "Fallback",
        "network": "Network",
        "prices": "Prices",
        "learnt": "Learnt",
    }
)
FINDINGS = translatable(
    {
        "check_failed": "{error}",
        # Files
        "config_found": "{path}",
        "no_config": "{path} does not exist; `ama init` creates it, if you want one",
        "config_broken": "{error} `ama config edit` opens the config.",
        "keys_broken": "{error} Mend the file, or move it away and run `ama auth set`.",
        # Providers
        "url_from": "{url} (from {origin})",
        "provider_ready": "{where}, key: {key}",
        "provider_keyless": "{where} has no key. {advice}",
        "key_invalid": "The key ({source}) holds a line break or a character outside ASCII. Copy "
        "it again, or run `ama auth set {provider}`.",
        "url_unused": "baseUrl has no effect beside channels, which have their own. Run "
        "`ama config edit`.",
        "override_unused": "modelOverrides names '{model}', which is not one of its models. Run "
        "`ama config edit`.",
        "models_dev_unknown": "modelsDev of {model} is '{pointer}', which ama has no data for. Run "
        "`ama config edit`.",
        # Models
        "default_model": "{model}: {reason}",
        "key_missing": "There is no key for {model}. {advice}",
        "limits_disputed": "Entries on models.dev disagree about its limits. Set modelsDev in "
        "providers.{provider}.modelOverrides (`ama config edit`).",
        "model_deprecated": "It is deprecated. Pick another from `ama models list`.",
        "model_lacks_tools": "It cannot call tools. Pick another from `ama models list`.",
        "window_unknown": "Its window is unknown, so it is not compacted early. Set contextWindow "
        "in providers.{provider}.modelOverrides (`ama config edit`).",
        "model_too_new": "It is newer than ama's data, so costs show as $?. Run "
        "`ama models refresh`.",
        "price_unknown": "Its price is unknown, so costs show as $?. Set cost in "
        "providers.{provider}.modelOverrides (`ama config edit`).",
        "relay_may_lack_model": "It comes from the vendor's catalog, and the relay may lack it. "
        "Set defaultModel.",
        "prices_stale": "They are {days} days old. Run `ama models refresh`.",
        # Corrections
        "learnt_field": "{model} at {url} refuses {subject}, so it is left out. This expires in "
        "{time:duration}.",
        "learnt_level": "{model} at {url} lacks the thinking level {subject}. This expires in "
        "{time:duration}.",
        "learnt_setting": "{model} at {url} is used with {setting}. This expires in "
        "{time:duration}.",
        "can_forget": "`ama doctor --forget` forgets all that was learnt.",
    }
)


def finding_json(finding: Finding) -> dict[str, str]:
    notice = finding.notice
    return {
        "level": finding.level,
        "topic": phrase(TOPICS[finding.topic], provider=notice.fields.get("provider")),
        "message": word(notice, FINDINGS | REASONS),
        "code": notice.code,
    }


def say_findings(findings: Sequence[Finding]) -> None:
    rows = [
        (each["level"], translate(each["topic"]), translate(each["message"]))
        for each in map(finding_json, findings)
    ]
    # The language is no finding, because the JSON must not change with it.
    choice = current_language()
    language = tr("{language} (from {source})", language=choice.language, source=choice.source)
    rows.append(("ok", tr("Language"), language))
    width = max(cell_len(topic) for _, topic, _ in rows)
    for level, topic, message in rows:
        lead = f"{ljust(tr(_LEVELS[level]), 7)}  {ljust(topic, width)}  "
        say(lead + message.replace("\n", "\n" + " " * cell_len(lead)))
