from ama.application.events import LimitReached
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.conversation.size import message_tokens
from ama.domain.errors import UsageError
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.settings import Limits
from ama.domain.usage import Usage, cost_of


class Budget:
    """What may be spent since the session was opened. Its sub-tasks share it."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.spent_usd = 0.0

    def can_meter(self, model: Model) -> bool:
        return self.limits.max_cost_usd is None or model.subscription or model.prices is not None

    def require_meterable(self, model: Model) -> None:
        if not self.can_meter(model):
            raise UsageError(
                f"{model.ref} has no prices, so a cost limit cannot hold. "
                "Give the model a `cost` in config.json, or drop the limit.",
                code="model_unpriced",
            )

    def charge_estimate(self, request: ModelRequest, reply: AssistantMessage) -> None:
        """For a server that sent no usage: the limit must hold there too."""
        guess = Usage(request.prompt_tokens or 0, message_tokens(reply))
        if reply.usage.cost is None and (cost := cost_of(guess, request.model.prices)):
            self.spent_usd += cost.total

    def reached(self, turns: int = 0) -> LimitReached | None:
        max_turns, max_usd = self.limits.max_turns, self.limits.max_cost_usd
        if max_usd is not None and self.spent_usd >= max_usd:
            return LimitReached("cost", self.spent_usd, max_usd)
        if max_turns is not None and turns >= max_turns:
            return LimitReached("turns", turns, max_turns)
        return None
