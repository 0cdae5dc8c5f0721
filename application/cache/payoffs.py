"""Keeps what is known of warming's payoff across sessions and resumes."""

import asyncio
from typing import get_args

from ama.application.session.transcript import Transcript
from ama.domain.cache.endpoint import Endpoints, Payoff, WarmingFault, endpoint_key
from ama.domain.conversation.entries import Custom
from ama.domain.models.model import Model

_MARK = "ama.warming"


class Payoffs:
    """Each endpoint's Payoff. The process holds it, and the session file has a copy of bad news."""

    def __init__(self, endpoints: Endpoints, transcript: Transcript) -> None:
        self._known = endpoints.payoffs
        self._on_trial = endpoints.on_trial
        self._transcript = transcript
        self._saved: dict[str, Payoff] = {}
        # Every branch counts: going back in the tree does not change the endpoint.
        for entry in transcript.tree.by_id.values():
            if isinstance(entry.item, Custom) and entry.item.custom_type == _MARK:
                self._restore(entry.item.data)
        for key, payoff in self._saved.items():
            self._known.setdefault(key, payoff)

    def of(self, model: Model) -> Payoff:
        return self._known.get(endpoint_key(model)) or Payoff()

    def set(self, model: Model, payoff: Payoff) -> None:
        if payoff != self.of(model):
            self._known[endpoint_key(model)] = payoff

    def is_on_trial(self, model: Model) -> bool:
        return endpoint_key(model) in self._on_trial

    def hold_trial(self, model: Model, warming: asyncio.Task[None]) -> None:
        """If the endpoint is in doubt, have other sessions wait for this warming's result."""
        if self.of(model).is_in_doubt:
            self._on_trial.add(key := endpoint_key(model))
            warming.add_done_callback(lambda _: self._on_trial.discard(key))

    def save(self, model: Model) -> None:
        key, payoff = endpoint_key(model), self.of(model)
        saved = self._saved.get(key)
        if payoff != saved and (payoff.fault or (saved and saved.fault)):
            self._saved[key] = payoff
            data = {
                "endpoint": key,
                "chances": payoff.chances,
                "fault": payoff.fault,
                "suspended": payoff.suspended,
                "outputTokens": payoff.output_tokens,
            }
            self._transcript.append(Custom(_MARK, data))

    def _restore(self, data: object) -> None:
        match data:
            case {
                "endpoint": str(key),
                "chances": int(chances),
                "fault": fault,
                "suspended": bool(suspended),
                "outputTokens": (int() | None) as output_tokens,
            } if fault is None or fault in get_args(WarmingFault):
                self._saved[key] = Payoff(chances, fault, suspended, output_tokens)
