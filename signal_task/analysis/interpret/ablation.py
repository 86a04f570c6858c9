"""Mean ablation: replace a part's output by its average, and see what accuracy is left."""

from collections.abc import Callable, Iterator

from torch import Tensor

from signal_task.analysis.batching import answers, batches, read_taps
from signal_task.config.settings import SOFTMAX
from signal_task.labels import share_right
from signal_task.nn.attention import Attention
from signal_task.nn.model import Transformer
from signal_task.nn.taps import Edit, patch, tap_names
from signal_task.nn.wrappers import mixer_in
from signal_task.registry import MixerTraits
from signal_task.shares import Progress, silent


def accuracy(model: Transformer, tokens: Tensor, labels: Tensor) -> float:
    return float(share_right(answers(model, tokens).numpy(), labels.numpy()))


def ablate(
    model: Transformer, tokens: Tensor, labels: Tensor, progress: Progress = silent
) -> dict[str, float]:
    """The accuracy without each part, by the part's name."""
    results: dict[str, float] = {}
    parts = [*_layer_edits(model, tokens), *_position_edits(model, tokens)]
    for part, edits in parts:
        progress("ablating", len(results) / len(parts))
        with patch(model, edits):
            results[part] = accuracy(model, tokens, labels)
    return results


def _layer_edits(model: Transformer, tokens: Tensor) -> Iterator[tuple[str, dict[str, Edit]]]:
    names = [name for name in tap_names(model) if name.endswith((".heads", ".feed_forward"))]
    # Averaged over inputs but not over positions: what is lost is all that depends on the input.
    means: dict[str, Tensor] = {}
    for (batch,) in batches(model, tokens):
        for name, value in read_taps(model, batch, names).items():
            means[name] = means.get(name, 0) + value.sum(0) / len(tokens)

    def heads(owner: str, tap: str) -> Iterator[tuple[str, dict[str, Edit]]]:
        for head, mean in enumerate(means[tap]):
            yield f"{owner} head {head}", {tap: _overwrite((slice(None), head), mean)}

    other_mixers = any(mixer_in(layer) is not MixerTraits for layer in model.encoder.layers)
    for layer in range(len(model.encoder.layers)):
        attention, ff = (f"encoder.layers.{layer}.{x}" for x in ("attention.heads", "feed_forward"))
        mixer = mixer_in(model.encoder.layers[layer])
        if not mixer.owns_layer:
            yield from heads(f"layer {layer}", attention)
        if other_mixers:
            yield f"layer {layer} {getattr(mixer, 'name', SOFTMAX)}", {attention: means[attention]}
        if ff in means:
            yield f"layer {layer} feed-forward", {ff: means[ff]}
        yield f"layer {layer} whole", {tap: means[tap] for tap in (attention, ff) if tap in means}
    if isinstance(getattr(model.decoder, "attention", None), Attention):
        yield from heads("decoder", "decoder.attention.heads")


def _position_edits(model: Transformer, tokens: Tensor) -> Iterator[tuple[str, dict[str, Edit]]]:
    """A positional vector is the same for every input, so here the mean is over positions."""
    front, tap = model.marked or 1, "encoder.positions"
    if model.encoder.scheme.adds_vectors and tokens.size(1) > front:
        mean = read_taps(model, tokens[:1], [tap])[tap][front:].mean(0)
        first = "step 0" if front == 1 else "the signals"
        yield f"position of {first}", {tap: _overwrite(slice(front), mean)}
        yield "positions of the rest", {tap: _overwrite(slice(front, None), mean)}


def _overwrite(where: slice | tuple[slice, int], mean: Tensor) -> Callable[[Tensor], Tensor]:
    def edit(value: Tensor) -> Tensor:
        value[where] = mean.to(value)
        return value

    return edit
