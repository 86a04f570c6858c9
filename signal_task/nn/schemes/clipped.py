"""Schemes whose numbers are exponents, so that what they learn holds at any length."""

import torch
from torch import Tensor, nn

from signal_task.errors import UserError
from signal_task.labels import ABSENT
from signal_task.nn.positions import Positions, look_up, own_ids
from signal_task.nn.precision import wide


class Clipped(Positions):
    """A trained number for each head and offset between ids, with all offsets from `reach` on
    alike. It is an exponent: a key's weight is multiplied by (keys in sight) ^ that number. So an
    offset that leads the others by more than 1 outweighs any crowd."""

    name = "clipped"
    options = {"reach": 2}  # noqa: RUF012
    uses = ("causal",)
    aids = ("score_noise", "stagger", "query_dropout", "near_first")
    causal = False
    SPEED = 16  # Adam moves a weight by about the rate in a step, and an exponent has far to go

    def build(self, heads: int, head_size: int) -> None:
        if not 1 <= (reach := self.options["reach"]) <= 10_000:
            raise UserError(f"option reach must be from 1 to 10,000, not {reach}")
        self.table = nn.Parameter(torch.zeros(heads, len(self.offsets())))

    @classmethod
    def with_two_axes(cls) -> type[Positions] | None:
        return ClippedGrid if cls is Clipped else super().with_two_axes()

    @classmethod
    def with_lines(cls) -> type[Positions] | None:
        return ClippedLines if cls is Clipped else None

    def is_far(self, offset: tuple[int | None, ...]) -> bool:
        """Whether any number of keys can have this entry."""
        return self.options["reach"] in [abs(step or 0) for step in offset]

    def offsets(self) -> list[tuple[int | None, ...]]:
        """The offset that each entry of a head's table stands for."""
        return [(offset,) for offset in range(-self.options["reach"], self.options["reach"] + 1)]

    def entries(self, queries: Tensor, keys: Tensor) -> Tensor:
        """(q, n): the entry that each query uses for each key, from their ids."""
        reach = self.options["reach"]
        return (keys - queries[:, None]).clamp_(-reach, reach).add_(reach)

    def exponents(self) -> Tensor:
        """(heads, entries), in the order of `offsets`."""
        return self.SPEED * wide(self.table)

    def bias(self, query: Tensor, ids: Tensor | None = None) -> Tensor:
        keys = own_ids(query, None).int() if ids is None else ids.int()
        q, n = query.size(-2), keys.size(0)
        entries = self.entries(keys[-q:], keys)
        in_sight = torch.arange(n - q + 1, n + 1, device=query.device)
        in_sight = in_sight if self.causal else torch.full_like(in_sight, n)
        return look_up(self.exponents(), entries) * in_sight.to(wide(query)).log()[:, None]


class ClippedGrid(Clipped):
    """The same for ids (n, 2), each a row and a column. There is an exponent for each pair of
    offsets. On an axis where either token has no place, the offset is None."""

    def offsets(self) -> list[tuple[int | None, ...]]:
        along_one_axis = [*super().offsets(), (None,)]
        return [row + column for row in along_one_axis for column in along_one_axis]

    def entries(self, queries: Tensor, keys: Tensor) -> Tensor:
        none, found = 2 * self.options["reach"] + 1, []
        for query, key in zip(queries.unbind(1), keys.unbind(1), strict=True):
            absent = (query == ABSENT)[:, None] | (key == ABSENT)
            found.append(super().entries(query, key).masked_fill_(absent, none))
        rows, columns = found
        return rows * (none + 1) + columns


class ClippedLines(Clipped):
    """The same for a text in lines, with ids (batch, n, 3): a token's line, its column, and whether
    it ends its line. A key is in the query's line, in the line above, or in a far one. The end
    of the line above also stands for the columns after its own, and takes their highest exponent.
    """

    FAR_START = -2  # A head that can see the many far keys from the start often settles for them.

    def build(self, heads: int, head_size: int) -> None:
        super().build(heads, head_size)
        self.table.data[:, [*map(self.is_far, self.offsets())]] = self.FAR_START / self.SPEED

    def offsets(self) -> list[tuple[int | None, ...]]:
        return [(line, *column) for line in (-2, -1, 0) for column in Clipped.offsets(self)]

    def is_far(self, offset: tuple[int | None, ...]) -> bool:
        return offset[0] == -2 or super().is_far(offset[1:])

    def bias(self, query: Tensor, ids: Tensor | None = None) -> Tensor:
        assert ids is not None
        q, n, reach = query.size(-2), ids.size(1), self.options["reach"]
        lines, columns, ends = ids.int()[:, None].unbind(-1)  # (batch, 1, n)
        line = (lines - lines[..., -q:].mT).clamp_(-2, 0).add_(2)  # (batch, q, n)
        line += 2 * ends * (line == 1)  # The end of the line above gets a fourth row of exponents.
        column = (columns - columns[..., -q:].mT).clamp_(-reach, reach).add_(reach)
        usual = self.exponents().unflatten(1, (3, -1))  # (heads, lines, columns)
        of_the_end = usual[:, 1:2].flip(-1).cummax(-1).values.flip(-1)
        table = torch.cat([usual, of_the_end], 1).flatten(1)
        exponents = look_up(table, line * usual.size(2) + column)
        in_sight = torch.arange(n - q + 1, n + 1, device=query.device).to(wide(query))
        return exponents[0].transpose(0, 1) * in_sight.log()[:, None]  # (batch, heads, q, n)
