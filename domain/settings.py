"""The user's choices, after every layer is merged. Names are config keys in snake case."""

from dataclasses import field
from typing import Literal

from ama.domain.cache.record import Retention
from ama.domain.models.model import ThinkingLevel
from ama.domain.value import value

PermissionMode = Literal["plan", "allowlist", "default", "auto-edit", "auto", "full-auto"]
ServiceTier = Literal["standard", "flex"]
WarmingMode = Literal["off", "streaming", "idle", "auto"]


@value
class PermissionSettings:
    mode: PermissionMode = "default"
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    builtin_deny: bool = True
    ask: tuple[str, ...] = ()


@value
class SandboxSettings:
    writable: tuple[str, ...] = ()
    network: bool = False


@value
class PruneSettings:
    keep_results: int = 5
    clear_at_least: int | Literal["auto"] = "auto"
    to_save_money: bool = True


@value
class CompactionSettings:
    enabled: bool = True
    reserve_tokens: int = 16384
    keep_recent_tokens: int = 20000
    max_context_tokens: int | None = None
    prune: PruneSettings = field(default_factory=PruneSettings)
    prune_exclude: tuple[str, ...] = ()


@value
class RetrySettings:
    enabled: bool = True
    max_retries: int = 3
    base_delay_ms: int = 2000
    max_delay_ms: int = 60000


@value
class RequestSettings:
    """0 switches a limit off."""

    idle_timeout_ms: int = 300_000
    first_output_timeout_ms: int | None = None
    """None: a default that is generous for a server on this machine."""
    service_tier: ServiceTier = "standard"


@value
class ToolSettings:
    preset: Literal["default", "minimal"] = "default"
    default: tuple[str, ...] = ()
    disabled: tuple[str, ...] = ()
    max_tool_result_chars: int | None = None
    bash_timeout_ms: int = 120_000

    @property
    def result_chars(self) -> int:
        return self.max_tool_result_chars or 30_000

    @property
    def read_chars(self) -> int:
        """The limit for `read`, whose default holds 2,000 lines of usual code."""
        return self.max_tool_result_chars or 120_000


@value
class CodemodeSettings:
    mode: Literal["auto", "on", "off"] = "auto"


@value
class TaskSettings:
    models: tuple[str, ...] = ()


@value
class Limits:
    max_turns: int | None = None
    max_cost_usd: float | None = None


@value
class CacheSettings:
    warming: WarmingMode = "streaming"
    retention: Literal["auto", Retention] = "auto"
    min_savings_usd: float = 0.05
    miss_notices: bool = True
    warm_subagents: bool = False

    @property
    def fixed_retention(self) -> Retention:
        """For work in which the user never pauses, so that `auto` has nothing to gain."""
        return "short" if self.retention == "auto" else self.retention


@value
class ChatGptSettings:
    flavor: Literal["siwc", "codex"] = "siwc"
    client_id: str | None = None
    issuer: str | None = None
    originator: str = "codex_cli_rs"
    redirect_ports: tuple[int, ...] = ()
    client_version: str = "0.177.4"


@value
class Settings:
    default_model: str | None = None
    fallback_models: tuple[str, ...] = ()
    thinking_level: ThinkingLevel = "medium"
    permission: PermissionSettings = field(default_factory=PermissionSettings)
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)
    compaction: CompactionSettings = field(default_factory=CompactionSettings)
    retry: RetrySettings = field(default_factory=RetrySettings)
    request: RequestSettings = field(default_factory=RequestSettings)
    tools: ToolSettings = field(default_factory=ToolSettings)
    codemode: CodemodeSettings = field(default_factory=CodemodeSettings)
    task: TaskSettings = field(default_factory=TaskSettings)
    limits: Limits = field(default_factory=Limits)
    cache: CacheSettings = field(default_factory=CacheSettings)
    chatgpt: ChatGptSettings = field(default_factory=ChatGptSettings)
    hook_timeout_ms: int = 60_000
    skill_dirs: tuple[str, ...] = ()
    resize_images: bool = True
    bell: bool = True
    reply_language: str | None = None
