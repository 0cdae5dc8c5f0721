from typing import TYPE_CHECKING, Annotated

import typer

from ama.cli.options import AsJson, Yes, comma_separated, complete_model
from ama.cli.output import note, say, say_json
from ama.cli.startup import open_container, run_online
from ama.cli.stdin import confirm
from ama.domain.errors import AmaError, UsageError
from ama.domain.phrase import phrase, with_commas
from ama.domain.units import dollars

if TYPE_CHECKING:
    from ama.container import Container
    from ama.domain.models.facts import ModelFacts
    from ama.domain.models.model import Model
    from ama.domain.relays.channel_checks import Measurement

USUAL_PREFIX_TOKENS = 2048
MAX_TTL_S = 7 * 86_400
_BILLED = phrase("Send these billed requests?")

Reference = Annotated[
    str,
    typer.Argument(metavar="MODEL", help="provider/model[@channel]", autocompletion=complete_model),
]
GapMs = Annotated[
    int,
    typer.Option(min=0, max=86_400_000, metavar="MS", help="The wait between the cache requests."),
]


def check(reference: Reference, as_json: AsJson = False) -> None:
    """Send a model one minimal request, to see that it answers."""
    from ama.cli.views.cache_probe import usage_json

    container = open_container()
    model = container.models.resolve_model()(reference)
    checked = run_online(container, container.setup.check_model()(model))
    reply, seconds, usage = checked.reply, checked.seconds, checked.reply.usage
    if as_json:
        said = {"text": reply.text, "stopReason": reply.stop_reason, "usage": usage_json(usage)}
        say_json({"model": str(model.ref), "api": model.api, "ms": round(seconds * 1000), **said})
        return
    say(
        phrase(
            "ok: {model} answered over {api} in {seconds:.2f} s ({input} tokens in, "
            "{output} out, {cost}).",
            model=model.ref,
            api=model.api,
            seconds=seconds,
            input=usage.prompt_tokens,
            output=usage.output,
            cost=dollars(usage.usd),
        )
    )


def cache_probe(
    reference: Reference,
    tokens: Annotated[
        int,
        typer.Option(
            min=1,
            max=1_000_000,
            metavar="N",
            help="The prefix's size; raised to the least that the model caches.",
        ),
    ] = USUAL_PREFIX_TOKENS,
    gap_ms: GapMs = 3000,
    write: Annotated[bool, typer.Option("--write", help="Save the verdict in the config.")] = False,
    ttl: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="With --write: the cache's lifetime.")
    ] = None,
    as_json: AsJson = False,
    yes: Yes = False,
) -> None:
    """Send one prefix twice, to see whether the endpoint reports cache use."""
    from ama.cli.views.cache_probe import say_trial, trial_json
    from ama.domain.relays.probing import prefix_tokens, price_of, worst_usage

    if ttl is not None and not (write and 0 < ttl <= MAX_TTL_S):
        raise UsageError(
            phrase(
                "--ttl goes with --write, and is in seconds: above 0, up to {most}.", most=MAX_TTL_S
            )
        )
    container = open_container()
    model = container.models.resolve_model()(reference)
    size = prefix_tokens(model, tokens)
    usd = price_of((model, usage) for usage in worst_usage(size))
    note(
        phrase(
            "Estimate: 2 requests of about {size} tokens to {model}, {cost}.",
            size=size,
            model=model.ref,
            cost=dollars(usd),
        )
    )
    confirm(_BILLED, yes=yes)
    trial = run_online(container, container.setup.probe_cache()(model, size, gap_ms / 1000))
    if as_json:
        say_json(trial_json(trial))
    else:
        say_trial(trial)
    if write:
        _note_saved(model, container.setup.save_cache_facts()(trial, ttl))


def channel_probe(
    references: Annotated[
        str,
        typer.Argument(
            metavar="MODEL[,MODEL]",
            help="Each as provider/model@channel.",
            autocompletion=complete_model,
        ),
    ] = "",
    gap_ms: GapMs = 3000,
    as_json: AsJson = False,
    render: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Print saved --json results as Markdown; send nothing."),
    ] = None,
    yes: Yes = False,
) -> None:
    """Measure tool calls, thinking and caching on channels, and recommend one."""
    from ama.cli.views.channel_probe import measurements_in, measurements_json, say_measurements
    from ama.domain.relays.channel_checks import recommended

    container, names = open_container(), comma_separated(references)
    if bool(names) == (render is not None):
        raise UsageError(
            phrase(
                "Name the models to measure, as in packy/glm-5@chat,packy/glm-5@messages, or "
                "give only --render FILE to show saved results."
            )
        )
    if render is None:
        measurements = _measure(container, names, gap_ms / 1000, yes=yes)
    else:
        measurements = measurements_in(container.setup.read_json(render), render)
    if as_json:
        say_json(measurements_json(measurements))
    else:
        say_measurements(measurements, markdown=render is not None)
    if render is None and not recommended(measurements):
        raise AmaError(
            phrase(
                "No channel answered, so none is recommended. See the reasons above; `ama auth "
                "set PROVIDER` stores a missing key."
            ),
            code="no_channel",
        )


def _measure(
    container: "Container", names: tuple[str, ...], gap_s: float, *, yes: bool
) -> list["Measurement"]:
    measure = container.setup.measure_channel()
    models = {model.ref: model for model in map(container.models.resolve_model(), names)}.values()

    async def measure_each() -> list["Measurement"]:
        # One at a time: channels of one model may share a cache and a rate limit.
        results = []
        for model in models:
            note(phrase("Measuring {model}", model=model.ref))
            results.append(await measure(model, gap_s))
        return results

    requests, usd = run_online(container, measure.estimate(models))
    if requests:
        note(
            phrase(
                "Estimate: up to {count} requests, about {cost}.", count=requests, cost=dollars(usd)
            )
        )
        confirm(_BILLED, yes=yes)
    return run_online(container, measure_each())


def _note_saved(model: "Model", facts: "ModelFacts") -> None:
    settings = []
    if facts.compat:
        settings.append(f"compat.cacheReporting = {facts.compat['cache_reporting']}")
    if facts.prompt_cache:
        settings.append(f"promptCache.short = {facts.prompt_cache['short']}")
    if not settings:
        note(phrase("The result is not clear, so nothing was saved."))
        return
    note(phrase("Saved for {model}: {settings}.", model=model.ref, settings=with_commas(settings)))
