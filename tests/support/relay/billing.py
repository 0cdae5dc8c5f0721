"""Token counts and what they cost."""

from dataclasses import astuple, dataclass, field, replace

CHARS_PER_TOKEN = 4


def count_tokens(text: str) -> int:
    return -(-len(text) // CHARS_PER_TOKEN)


@dataclass(frozen=True)
class Usage:
    """Disjoint counts, except that `output` includes `reasoning`."""

    input: int = 0
    cache_read: int = 0
    write_5m: int = 0
    write_1h: int = 0
    output: int = 0
    reasoning: int = 0

    @property
    def cache_write(self) -> int:
        return self.write_5m + self.write_1h

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Bill:
    usage: Usage = field(default_factory=Usage)
    input_usd: float = 0  # cache reads and writes included
    output_usd: float = 0

    @property
    def total_usd(self) -> float:
        return self.input_usd + self.output_usd

    def __add__(self, other: "Bill") -> "Bill":
        return Bill(
            self.usage + other.usage,
            self.input_usd + other.input_usd,
            self.output_usd + other.output_usd,
        )


@dataclass(frozen=True)
class Prices:
    """USD per million tokens."""

    input: float = 2
    output: float = 10
    cache_read: float = 0.1
    write_5m: float = 2.5
    write_1h: float = 4

    def at_flex(self, *, discounts_cache_reads: bool) -> "Prices":
        half = Prices(*(price / 2 for price in astuple(self)))
        return half if discounts_cache_reads else replace(half, cache_read=self.cache_read)

    def charge(self, usage: Usage) -> Bill:
        prompt = (
            usage.input * self.input
            + usage.cache_read * self.cache_read
            + usage.write_5m * self.write_5m
            + usage.write_1h * self.write_1h
        )
        return Bill(usage, prompt / 1e6, usage.output * self.output / 1e6)
