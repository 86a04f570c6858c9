"""Ways to tell a transformer where each token stands. n is the number of positions."""

import torch
from torch import Tensor, nn

from signal_task.errors import UserError
from signal_task.labels import ABSENT
from signal_task.nn.precision import wide, wide_dtype
from signal_task.nn.schemes import Scheme
from signal_task.registry import SCHEMES as SCHEMES


class Positions(Scheme):
    """No position at all. A scheme has a `name`, and overrides any of the four hooks.

    The argument named `ids` (n,) has the position numbers: 0, 1, 2, … unless they are random
    or the task's own. A hook that needs none may leave it out.
    """

    name = "none"
    max_steps: int | None = None  # the longest input that the scheme can place

    def __init__(self, steps: int, marked: int, hidden: int, std: float) -> None:
        """`steps` is how many positions there are, of which the first `marked` hold the signals."""
        super().__init__()

    def build(self, heads: int, head_size: int) -> None:
        """Called once, to make any parameters whose shapes depend on the heads."""

    def vectors(self, x: Tensor, ids: Tensor | None = None) -> Tensor:
        """(n, hidden), added to the embeddings `x` (batch, n, hidden)."""
        return x.new_zeros(x.shape[1:])

    def rotate(self, x: Tensor, ids: Tensor | None = None) -> Tensor:
        """Applied to queries and to keys (batch, heads, n, head_size) before they meet."""
        return x

    def bias(self, query: Tensor, ids: Tensor | None = None) -> Tensor | None:
        """(1, heads, n, n), added to the attention scores."""
        return None

    def rescore(self, scores: Tensor, query: Tensor, ids: Tensor | None = None) -> Tensor:
        """New scores (batch, heads, n, n) from the old ones, before the mask."""
        return scores


NOWHERE = Positions(0, 0, 0, 0)


class Placed:
    """A scheme with the position ids of one batch: all that attention needs to know of it."""

    def __init__(self, scheme: Positions | None, ids: Tensor | None, checked: bool = False) -> None:
        """`checked` says that the model itself made attention's inputs, so their shapes fit."""
        self.scheme = NOWHERE if scheme is None else scheme
        self.ids, self.checked = ids, checked

    @staticmethod
    def of(positions: "Positions | Placed | None", x: Tensor) -> "Placed":
        if isinstance(positions, Placed):
            return positions
        return Placed(positions, torch.arange(x.size(1), device=x.device))

    def vectors(self, x: Tensor) -> Tensor:
        return self._call("vectors", x)

    def rotate(self, x: Tensor) -> Tensor:
        return self._call("rotate", x)

    def bias(self, query: Tensor) -> Tensor | None:
        return self._call("bias", query)

    def scores(self, scores: Tensor, query: Tensor) -> Tensor:
        bias = self.bias(query)
        return self._call("rescore", scores if bias is None else scores + bias, query)

    @property
    def reads_scores(self) -> bool:
        return "rescore" in self.scheme.hooks

    def _call(self, name: str, *values: Tensor) -> Tensor:
        hook = getattr(self.scheme, name)
        return hook(*values, ids=self.ids) if self.scheme.hooks.get(name) else hook(*values)


class Learned(Positions):
    """A trained vector for each position, so none for one that training never reached."""

    name = "learned"

    def __init__(self, steps: int, marked: int, hidden: int, std: float) -> None:
        super().__init__(steps, marked, hidden, std)
        self.max_steps = steps
        self.table = nn.Parameter(std * torch.randn(steps, hidden))

    def vectors(self, x: Tensor, ids: Tensor | None = None) -> Tensor:
        return self.table.index_select(0, _numbers(x, ids))


class Sinusoidal(Positions):
    """Vaswani et al. (2017): sin(angle) in the even dimensions, cos(angle) in the odd ones.

    The paper multiplies the embeddings by √hidden. Dividing the waves gives the same ratio.
    """

    name = "sinusoidal"
    tunable = ("position_base", "position_scale")
    position_base: float = 10_000
    position_scale: float | None = None

    def vectors(self, x: Tensor, ids: Tensor | None = None) -> Tensor:
        angles, hidden = _angles(x, ids, self.position_base), x.size(-1)
        waves = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :hidden]
        scale = self.position_scale
        return (waves / hidden**0.5 if scale is None else waves * scale).to(x.dtype)


class Rotary(Positions):
    """Su et al. (2021): turn each pair of dimensions by its angle, so scores see only offsets."""

    name = "rotary"
    needs_pairs = True
    tunable = ("position_base",)
    position_base: float = 10_000

    def rotate(self, x: Tensor, ids: Tensor | None = None) -> Tensor:
        angles = _angles(x, ids, self.position_base)
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        even, odd = x[..., 0::2], x[..., 1::2]
        return torch.stack([even * cos - odd * sin, even * sin + odd * cos], -1).flatten(-2)


class Alibi(Positions):
    """Press et al. (2022): head h of H lowers a score by 2^(−8h/H) for each unit of distance."""

    name = "alibi"
    squares = 2

    def bias(self, query: Tensor, ids: Tensor | None = None) -> Tensor:
        head = torch.arange(1, query.size(1) + 1, device=query.device, dtype=wide_dtype(query))
        slopes = 2 ** (-8 * head / query.size(1))
        return -slopes[None, :, None, None] * _offsets(query, ids).abs()


class Marker(Positions):
    """A trained vector on each signal and nothing elsewhere, so valid at any length."""

    name = "marker"
    needs_signals = True

    def __init__(self, steps: int, marked: int, hidden: int, std: float) -> None:
        super().__init__(steps, marked, hidden, std)
        self.marks = nn.Parameter(std * torch.randn(marked, hidden))

    def vectors(self, x: Tensor, **_: Tensor) -> Tensor:  # type: ignore[override]
        return nn.functional.pad(self.marks, (0, 0, 0, x.size(1) - len(self.marks)))


class T5(Positions):
    """Raffel et al. (2020): a trained number for each head and bucket of offset. Each side has 16
    buckets: one for each distance under 8, and the others spaced by logarithm up to 128."""

    name = "t5"
    STARTS = (*range(1, 8), *(8 * 16 ** (i / 8) for i in range(8)))  # of buckets 1 to 15

    def build(self, heads: int, head_size: int) -> None:
        self.table = nn.Parameter(torch.zeros(heads, 32))

    def bias(self, query: Tensor, ids: Tensor | None = None) -> Tensor:
        offsets = _offsets(query, ids)
        starts = torch.tensor(self.STARTS, device=query.device, dtype=torch.float32)
        buckets = torch.bucketize(offsets.abs(), starts, right=True) + 16 * (offsets > 0)
        return _look_up(self.table, buckets).to(wide_dtype(query))


class Cope(Positions):
    """Golovneva et al. (2024): a key's position is the sum of the query's gates from that key up
    to the query, so a head can count what it chooses."""

    name = "cope"
    needs_causal = True

    def __init__(self, steps: int, marked: int, hidden: int, std: float) -> None:
        super().__init__(steps, marked, hidden, std)
        self.last = steps  # the highest sum in training

    def build(self, heads: int, head_size: int) -> None:
        self.table = nn.Parameter(torch.zeros(self.last + 1, head_size))

    def rescore(self, scores: Tensor, query: Tensor, **_: Tensor) -> Tensor:  # type: ignore[override]
        gates = scores.sigmoid().tril()
        position = gates.flip(-1).cumsum(-1).flip(-1).clamp(max=self.last)
        whole = position.detach().nan_to_num().long()  # a diverged run must not crash on an index
        at_whole = query @ wide(self.table).T  # (batch, heads, n, last + 1)
        below, above = (at_whole.gather(-1, i) for i in (whole, (whole + 1).clamp(max=self.last)))
        return scores + torch.lerp(below, above, position - whole)


class Clipped(Positions):
    """A trained number for each head and offset between ids, with all offsets from `reach` on
    alike. It is an exponent: a key's weight is multiplied by (keys in sight) ^ that number. So an
    offset that leads the others by more than 1 outweighs any crowd."""

    name = "clipped"
    options = {"reach": 2}  # noqa: RUF012
    tunable = ("causal",)
    causal = False
    SPEED = 16  # Adam moves a weight by about the rate in a step, and an exponent has far to go

    def build(self, heads: int, head_size: int) -> None:
        if not 1 <= (reach := self.options["reach"]) <= 10_000:
            raise UserError(f"option reach must be from 1 to 10,000, not {reach}")
        self.table = nn.Parameter(torch.zeros(heads, len(self.offsets())))

    @classmethod
    def with_two_axes(cls) -> type[Positions] | None:
        return ClippedGrid if cls is Clipped else super().with_two_axes()

    def offsets(self) -> list[tuple[int | None, ...]]:
        """The offset that each entry of a head's table stands for."""
        return [(offset,) for offset in range(-self.options["reach"], self.options["reach"] + 1)]

    def entries(self, ids: Tensor) -> Tensor:
        """(n, n): the entry that each query uses for each key."""
        reach = self.options["reach"]
        return (ids - ids[:, None]).clamp_(-reach, reach).add_(reach)

    def exponents(self) -> Tensor:
        """(heads, entries), in the order of `offsets`."""
        return self.SPEED * wide(self.table)

    def bias(self, query: Tensor, ids: Tensor | None = None) -> Tensor:
        n, entries = query.size(-2), self.entries(_numbers(query, ids).int())
        in_sight = torch.arange(1, n + 1) if self.causal else torch.full([n], n)
        return _look_up(self.exponents(), entries) * in_sight.to(wide(query)).log()[:, None]


class ClippedGrid(Clipped):
    """The same for ids (n, 2), each a row and a column. There is an exponent for each pair of
    offsets. On an axis where either token has no place, the offset is None."""

    def offsets(self) -> list[tuple[int | None, ...]]:
        along_one_axis = [*super().offsets(), (None,)]
        return [row + column for row in along_one_axis for column in along_one_axis]

    def entries(self, ids: Tensor) -> Tensor:
        none, found = 2 * self.options["reach"] + 1, []
        for axis in ids.unbind(1):
            absent = axis == ABSENT
            found.append(super().entries(axis).masked_fill_(absent | absent[:, None], none))
        rows, columns = found
        return rows * (none + 1) + columns


def _numbers(x: Tensor, ids: Tensor | None) -> Tensor:
    """(n,), for `x` of shape (..., n, size)."""
    return torch.arange(x.size(-2), device=x.device) if ids is None else ids


def _offsets(x: Tensor, ids: Tensor | None) -> Tensor:
    """(n, n): the key's number less the query's."""
    numbers = _numbers(x, ids)
    return numbers - numbers[:, None]


def _look_up(table: Tensor, places: Tensor) -> Tensor:
    """(1, heads, n, n), from (heads, entries). With `table[:, places]`, a CPU's threads would add
    up the gradient in no fixed order."""
    return table.index_select(1, places.flatten()).view(1, -1, *places.shape)


def _angles(x: Tensor, ids: Tensor | None, base: float) -> Tensor:
    """(n, size / 2): position / base^(2i / size)."""
    even = torch.arange(0, x.size(-1), 2, device=x.device, dtype=wide_dtype(x))
    return _numbers(x, ids)[:, None] * base ** (-even / x.size(-1))
