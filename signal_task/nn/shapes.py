"""What attention and the model accept. Broadcasting would turn most mistakes into wrong numbers."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from signal_task.errors import NoAnswer, UserError

PADDING = "give a (batch, k) padding mask as mask[:, None, :]"


def checked_call(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    heads: int | None = None,
    width: int | None = None,
) -> Tensor | None:
    """Checks the inputs of attention, and gives the mask the shape of the scores. A module also
    gives its number of `heads`."""
    check_inputs(query, key, value, heads and 3, width)
    if mask is None:
        return None
    leading = (query.size(0), heads) if heads else query.shape[:-2]
    return checked_mask(mask, (*leading, query.size(-2), key.size(-2)))


def check_inputs(
    query: Tensor, key: Tensor, value: Tensor, rank: int | None = None, width: int | None = None
) -> None:
    """The output has the query's rank and batch. Keys and values may be shared by the batch."""
    q, k, v = query.shape, key.shape, value.shape
    if min(len(q), len(k), len(v)) < 2 or (rank and not len(q) == len(k) == len(v) == rank):
        problem = f"each must be ({'batch' if rank else '...'}, length, size)"
    elif k[-2] != v[-2]:
        problem = "each key needs one value"
    elif q[-1] != k[-1]:
        problem = "queries and keys must have one size"
    elif width and not q[-1] == v[-1] == width:
        problem = f"the size of each must be embedding_dim, {width}"
    elif not (q[:-2] == k[:-2] == v[:-2] or all(_stretches(x[:-2], q[:-2]) for x in (k, v))):
        problem = "keys and values must have the query's batch, or a batch of 1"
    else:
        return
    raise ValueError(f"query {tuple(q)}, key {tuple(k)}, value {tuple(v)}: {problem}")


def checked_mask(mask: Tensor | None, scores: Sequence[int]) -> Tensor | None:
    """A boolean mask for scores of shape (batch, ..., q, k). A 3-D mask is one for each input."""
    if mask is None:
        return None
    if mask.dtype != torch.bool:
        # Torch adds a float mask to the scores, so there all zeros masks nothing.
        if not ((mask == 0) | (mask == 1)).all() or (mask.is_floating_point() and not mask.any()):
            raise ValueError(
                f"mask {_shape(mask)} looks like scores to add; a mask holds True (may attend) "
                "and False, and None masks nothing"
            )
        mask = mask.bool()
    fitted = mask[:, *[None] * (len(scores) - 3)] if mask.dim() == 3 else mask
    if not _stretches(fitted.shape, scores):
        raise ValueError(
            f"mask {_shape(mask)} does not fit scores {tuple(scores)}: a mask is (q, k), "
            f"(batch, q, k) or (batch, heads, q, k); {PADDING}"
        )
    if mask.dim() == 2 < len(scores) and mask.size(0) == scores[0] and _like_padding(mask):
        raise ValueError(
            f"mask {_shape(mask)} could be (q, k) or (batch, k) for scores {tuple(scores)}: "
            f"give a (q, k) mask as mask[None], and {PADDING}"
        )
    return fitted[(None,) * (len(scores) - fitted.dim())]


def check_batch(tokens: Tensor) -> None:
    """The model's one check of its input. Every later shape follows from this one."""
    if tokens.dim() != 2:
        raise UserError(f"tokens must be (batch, positions), not {_shape(tokens)}")


def check_table(needed: int, rows: int | None) -> None:
    """A scheme with a table has a row for each position id, and none for higher ones."""
    if rows is not None and needed > rows:
        raise UserError(f"the learned position table has {rows} rows, the input {needed}")


def checked_tokens(tokens: Any, symbols: int, device: torch.device) -> Tensor:
    """Ids from a tensor, an array or nested lists, for one input or a batch."""
    try:
        ids = tokens if isinstance(tokens, Tensor) else torch.tensor(_lists(tokens))
    except (TypeError, ValueError, RuntimeError):
        raise UserError(
            f"tokens must be ids in rows of one length, and this {type(tokens).__name__} is not; "
            "for text, use open_run(path).predict"
        ) from None
    if ids.dim() not in (1, 2) or not ids.size(-1):
        raise UserError(f"tokens must be (batch, positions) or (positions,), not {_shape(ids)}")
    whole = ids.long()
    if (bad := ids[(whole != ids) | (whole < 0) | (whole >= symbols)]).numel():
        raise UserError(f"token ids are whole numbers from 0 to {symbols - 1}, not {bad[0].item()}")
    return whole.to(device)


def checked_logits(
    logits: Tensor, tokens: Tensor, outputs: int | None = None, classes: int | None = None
) -> Tensor:
    """(batch, outputs, classes), from any model. One with a single output may leave that out."""
    if not isinstance(logits, Tensor):
        raise UserError(
            f"the model returns a {type(logits).__name__}, and must return only its logits"
        )
    full = logits[:, None] if logits.dim() == 2 else logits
    fits = full.dim() == 3 and full.shape[:2] == (tokens.size(0), outputs or full.size(1))
    if not fits or full.size(2) < (classes or 0):
        wanted = f"({tokens.size(0)}, {outputs or 'outputs'}, {classes or 'classes'})"
        raise UserError(f"the model gives logits {_shape(logits)}, and the labels need {wanted}")
    return full


def likeliest(logits: Tensor) -> Tensor:
    """The answers. `argmax` alone would read NaN as class 0, which is sometimes right."""
    highest, answers = logits.max(-1)
    if highest.isnan().any():
        raise NoAnswer("the model's logits are NaN, so it gives no answer")
    return answers


def _lists(tokens: Any) -> Any:
    if isinstance(tokens, list | tuple):
        return [_lists(row) for row in tokens]
    return tokens.tolist() if hasattr(tokens, "tolist") else tokens


def _shape(x: Tensor) -> tuple[int, ...]:
    return tuple(x.shape)


def _stretches(shape: Sequence[int], onto: Sequence[int]) -> bool:
    """Whether it broadcasts without changing `onto`."""
    pairs = zip(shape[::-1], onto[::-1], strict=False)
    return len(shape) <= len(onto) and all(size == other or size == 1 for size, other in pairs)


def _like_padding(mask: Tensor) -> bool:
    """Rows of several lengths, all cut at one end, and not the even stairs of a causal mask."""
    changes, lengths = mask.int().diff(), mask.sum(1)
    cut = (changes <= 0).all() or (changes >= 0).all()
    full, earlier_keys = torch.ones_like(mask), mask.size(1) - mask.size(0)
    causal = any(map(mask.equal, [full.tril(), full.tril(-1), full.triu()]))
    causal = causal or (len(mask) > 2 and mask.equal(full.tril(earlier_keys)))
    return bool(cut and lengths.diff().any() and not causal)
