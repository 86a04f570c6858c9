"""Reading a model's vectors as tokens: the logit lens, and each head's QK and OV matrices."""

import math
from typing import Any

import torch
from torch import Tensor

from signal_task.analysis.batching import read_taps
from signal_task.analysis.interpret.patching import residual_sites
from signal_task.errors import UserError
from signal_task.nn.decoders import Summer, Tagger
from signal_task.nn.model import eval_mode
from signal_task.results.explanations import Circuits, Lens
from signal_task.tasks import Task

MAX_VALUES = 200_000_000  # in the matrices of all heads together


@torch.no_grad()
def logit_lens(model: Any, task: Task, row: Tensor) -> Lens:
    streams = read_taps(model, row[None], residual_sites(model))
    stacked = torch.cat(list(streams.values())).to(model.encoder.embed.weight)  # (sites, n, hidden)
    with eval_mode(model):
        logits = model.decoder(model.encoder.last_norm(stacked)).cpu()
    kind = task.answer_kind
    notes = [
        "Only the last row is the model's answer. The readout and its norm were trained on the "
        "last layer's vectors, so they read earlier ones only approximately."
    ]
    outputs = kind.queries or [kind.vocabulary[token] for token in row]
    return Lens(logits, list(streams), outputs, _class_names(task, logits.size(-1)), notes)


@torch.no_grad()
def circuits(model: Any, task: Task) -> Circuits:
    layers, tokens = model.encoder.layers, list(task.answer_kind.vocabulary)
    if not layers:
        raise UserError("this model has no encoder layer, and so no head")
    summed = isinstance(model.decoder, Summer)
    readout = (
        model.decoder.queries if summed else model.decoder.classify.weight
    )  # (classes, hidden)
    heads = layers[0].attention.n_heads
    if len(layers) * heads * len(tokens) * (len(tokens) + len(readout)) > MAX_VALUES:
        raise UserError(f"these matrices would pass the limit of {MAX_VALUES:,} numbers")
    qk, ov = [], []
    for layer in layers:
        attention, x = layer.attention, layer.before_attention(model.encoder.embed.weight)[None]
        q, k, v = (part[0] for part in attention.to_heads(x, x, x))  # (heads, tokens, head_size)
        qk.append(q @ k.mT / math.sqrt(q.size(-1)))
        # Batch entry h holds the values of head h, and zeros for the other heads.
        alone = torch.eye(heads).to(v)[:, :, None, None] * v
        written = attention.from_heads(alone) - attention.from_heads(0 * alone)  # without the bias
        ov.append(written @ readout.T)
    classes = task.output_names if summed else _class_names(task, len(readout))
    return Circuits(torch.stack(qk).cpu(), torch.stack(ov).cpu(), tokens, classes, _caveats(model))


def _class_names(task: Task, classes: int) -> list[str]:
    return list(task.class_names or map(str, range(classes)))


def _caveats(model: Any) -> list[str]:
    encoder, first = model.encoder, model.encoder.layers[0]
    norms = [first.attention_norm, encoder.last_norm]
    caveats = {
        "A layer norm stands between each head and the logits. It centres and rescales each "
        "vector in its own way, so OV, which leaves it out, is approximate.": any(
            isinstance(norm, torch.nn.LayerNorm) for norm in norms
        ),
        "QK and OV are of the tokens alone, and leave out what the positional scheme adds.": (
            encoder.scheme.name != "none"
        ),
        "Layers after the first are shown on the bare embeddings, though they really read what "
        "earlier layers wrote.": len(encoder.layers) > 1,
        "OV is the direct path, and leaves out the feed-forward part.": first.has_feed_forward,
        "OV leaves out the decoder's own attention or gates.": not isinstance(
            model.decoder, Tagger
        ),
        "QK leaves out the scaling by the logarithm of the length.": first.attention.log_length,
    }
    return [text for text, applies in caveats.items() if applies]
