"""`python -m benchmarks.generating RUN`: a Turing machine's run, beside a bare loop."""

import argparse
import math
import resource
import time
from typing import Any

import torch

import signal_task
from signal_task.analysis.generating import generate_batch
from signal_task.system.machine import tune_process


@torch.no_grad()
def bare_loop(model: Any, prompt: list[int], opens: int, places: int) -> list[int]:
    """Only torch's own modules and operations, for one layer with norms after its parts."""
    layer, total = model.encoder.layers[0], len(prompt) + places
    attention, heads = layer.attention, layer.attention.n_heads
    usual = model.encoder.scheme.exponents().view(heads, 3, 7)
    table = torch.cat([usual, usual[:, 1:2].flip(-1).cummax(-1).values.flip(-1)], 1).flatten(1)
    keys, values = torch.empty(2, heads, total, attention.embedding_dim // heads)
    lines, columns, ends = torch.zeros(3, total, dtype=torch.int32)
    text, line, column = list(prompt), 0, 0
    for n in range(1, total):
        token = text[n - 1]
        line, column = (line + 1, 0) if token == opens else (line, column + 1)
        lines[n - 1], columns[n - 1], ends[n - 1] = line, column, token == opens + 1
        x = model.encoder.embed.weight[token]
        keys[:, n - 1] = attention.key(x).view(heads, -1)
        values[:, n - 1] = attention.value(x).view(heads, -1)
        row = (lines[:n] - line).clamp(-2, 0) + 2
        entries = 7 * (row + 2 * ends[:n] * (row == 1)) + (columns[:n] - column).clamp(-3, 3) + 3
        bias = table.index_select(1, entries)[None, :, None] * math.log(n)
        mixed = torch.nn.functional.scaled_dot_product_attention(
            attention.query(x).view(1, heads, 1, -1), keys[None, :, :n], values[None, :, :n], bias
        )
        x = layer.attention_norm(x + attention.final_fc_layer(mixed.flatten()))
        x = layer.feed_forward_norm(x + layer.narrow(layer.widen(x).relu()))
        if n == len(text):
            text.append(int(model.decoder.classify(x).argmax()))
    return text[len(prompt) :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="of a machine that does not halt soon, such as universal")
    parser.add_argument("--tokens", type=int, default=10_000)
    args = parser.parse_args()
    tune_process()  # as the commands do
    torch.set_num_threads(1)
    run = signal_task.open_run(args.run)
    task: Any = run.task
    prompt, start = task.parse(""), time.perf_counter()
    (ours,) = generate_batch(run.model, task, prompt[None], max_new_tokens=args.tokens)
    middle = time.perf_counter()
    bare = bare_loop(run.model, prompt.tolist(), task.tokens.open, len(ours))
    seconds = middle - start, time.perf_counter() - middle
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"{len(ours):,} tokens, equal: {ours == bare}; ours {seconds[0]:.1f} s, the bare loop")
    print(f"{seconds[1]:.1f} s, ratio {seconds[0] / seconds[1]:.2f}; peak {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
