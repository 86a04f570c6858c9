"""A mixer in the place of a layer's attention, with the same projections and the same taps."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from signal_task.errors import UserError
from signal_task.nn.attention import attention_scores
from signal_task.nn.mixers.base import Mixer, split_heads, takes
from signal_task.nn.positions import NO_AIDS, NoAids, Placed
from signal_task.nn.precision import in_float32, wide
from signal_task.nn.taps import Tap


class MixerAttention(nn.Module):
    """The heads are the mixer's weights times the values."""

    def __init__(self, mixer: Mixer, config: Any) -> None:
        super().__init__()
        hidden, self.n_heads, self.log_length = config.hidden, config.heads, config.log_length
        if mixer.uses_keys:
            self.query = nn.Linear(hidden, hidden, bias=False)
            self.key = nn.Linear(hidden, hidden, bias=False)
            norm = partial(nn.RMSNorm, hidden // config.heads) if config.qk_norm else nn.Identity
            self.query_norm, self.key_norm = norm(), norm()
            self.queries, self.keys = Tap(), Tap()  # (batch, heads, n, size)
        self.value, self.values = nn.Linear(hidden, hidden, bias=False), Tap()
        self.mixer: Any = mixer
        self.finish_takes_x = takes(mixer.finish, "x")
        if mixer.takes_scores:
            self.scores = Tap()  # (batch, heads, n, n), before the mask
        self.weights, self.heads = Tap(), Tap()
        self.final_fc_layer = nn.Linear(hidden, hidden)

    def forward(
        self, x: Tensor, _key: Tensor, _value: Tensor, mask: Tensor | None, positions: Placed
    ) -> Tensor:
        """It is called as self-attention is, with the same input three times."""
        mask = mask_for(self.mixer, x, mask)
        v = self.values(wide(self._split(self.value(x))))
        aids = positions.aids if self.mixer.takes_scores else NO_AIDS
        q, k = self._queries_and_keys(x, positions, aids) if self.mixer.uses_keys else (v, v)
        with in_float32(x) as (wide_x,):
            heads = self._mix(q, k, v, wide_x, mask, positions)
        heads = self.mixer.finish(heads, x=x) if self.finish_takes_x else self.mixer.finish(heads)
        heads = self.heads(aids.heads(heads.to(x.dtype)))  # (batch, heads, n, size)
        return self.final_fc_layer(heads.transpose(1, 2).flatten(2))

    def _mix(
        self, q: Tensor, k: Tensor, v: Tensor, x: Tensor, mask: Tensor, positions: Placed
    ) -> Tensor:
        if self.mixer.skips_matrix and not self.weights.watched:
            return self.mixer.without_matrix(v, x)
        score = [partial(self._score, positions)] if self.mixer.takes_scores else []
        weights = self.mixer.weights(q, k, x, mask, *score)
        return self.weights(checked_shape(self.mixer, weights, (*q.shape[:-1], k.size(2)))) @ v

    def _split(self, x: Tensor) -> Tensor:
        return split_heads(x, self.n_heads)

    def _queries_and_keys(
        self, x: Tensor, positions: Placed, aids: NoAids
    ) -> tuple[Tensor, Tensor]:
        q = wide(self.query_norm(self._split(self.query(x)).to(x.dtype)))
        k = wide(self.key_norm(self._split(self.key(x)).to(x.dtype)))
        q, k = self.mixer.features(q), self.mixer.features(k)
        if self.mixer.takes_rotation:
            q, k = positions.rotate(q), positions.rotate(k)
        return self.queries(aids.queries(q)), self.keys(k)

    def _score(self, positions: Placed, q: Tensor, k: Tensor) -> Tensor:
        q = q * math.log(k.size(-2)) if self.log_length else q
        return self.scores(positions.scores(attention_scores(q, k), q))


class MixerBlock(nn.Module):
    """For a mixer that owns its projections. Its output has a tap as if it were one head."""

    def __init__(self, mixer: Mixer, config: Any) -> None:
        super().__init__()
        self.mixer = mixer
        self.wanted = [name for name in ("mask", "rotate", "report") if takes(mixer.forward, name)]
        if mixer.has_weights:
            self.weights = Tap()  # (batch, any number of heads, n, n)
        self.heads = Tap()  # (batch, 1, n, hidden)

    def forward(
        self, x: Tensor, _key: Tensor, _value: Tensor, mask: Tensor | None, positions: Placed
    ) -> Tensor:
        offered = {
            "mask": mask_for(self.mixer, x, mask) if "mask" in self.wanted else None,
            "rotate": positions.rotate,
            "report": partial(self._report, x),
        }
        output = self.mixer(x, **{name: offered[name] for name in self.wanted})
        return self.heads(checked_shape(self.mixer, output, x.shape)[:, None])[:, 0]

    def _report(self, x: Tensor, weights: Tensor) -> Tensor:
        shape = x.size(0), weights.size(1), x.size(1), x.size(1)
        return self.weights(checked_shape(self.mixer, weights, shape))


def mask_for(mixer: Mixer, x: Tensor, mask: Tensor | None) -> Tensor:
    if mask is None:
        mask = torch.ones(1, 1, x.size(1), x.size(1), dtype=torch.bool, device=x.device)
    return mask.tril() if mixer.left_to_right else mask


class ShortConvolution(nn.Conv1d):
    """Adds to each dimension a learned mix of its values at this position and the few before."""

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__(hidden, hidden, width, groups=hidden, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(F.pad(x.mT, (self.kernel_size[0] - 1, 0))).mT


def checked_shape(mixer: Mixer, found: object, wanted: tuple[int, ...]) -> Tensor:
    """Broadcasting would turn most wrong shapes into wrong numbers."""
    if not isinstance(found, Tensor) or found.shape != wanted:
        what = f"the shape {tuple(found.shape)}" if isinstance(found, Tensor) else repr(type(found))
        raise UserError(f"mixer {mixer.name} gives {what}, and must give a tensor {tuple(wanted)}")
    return found
