"""The default settings of the tasks that follow a local rule. All of them use one layer."""

from typing import Any

# Each head starts later than the one before, and so takes the offset that is still missing. Query
# dropout makes it find that offset by position. Noise on the scores then widens the gaps between
# a head's exponents, which the proof needs.
LOCAL_RULE = {
    "min_len": 1,
    "pos_enc": "clipped",
    "hidden": 48,
    "batchsize": 64,
    "lr": 0.008,
    "warmup": 0.05,
    "beta2": 0.98,
    "weight_decay": 0.1,
    "embed_std": 0.2,
    "stagger": 0.2,
    "score_noise": 3,
    "query_dropout": 0.9,
    "heatmaps": 1,
    "threads": 1,
}
# On a grid of few symbols, many wrong cells say a little about the answer, and a head can settle on
# one of them. A high rate and strong weight decay shake it free.
FEW_SYMBOLS = {"steps": 1200, "lr": 0.02, "weight_decay": 1, "stagger": 0}
MANY_SYMBOLS = LOCAL_RULE | {
    "mlp_ratio": 4,
    "lr": 0.01,
    "weight_decay": 0.3,
    "stagger": 0.05,
    "near_first": 0.5,
    "score_noise": 5,
}
# The cell above and to the right is at offset +2, which must not be clipped.
TO_THE_RIGHT = {"options": {"reach": 3}}

ADDITION = LOCAL_RULE | {"heads": 2, "query_dropout": 0}


def machine_recipe(heads: int, transitions: int, depth: int) -> dict[str, Any]:
    """The feed-forward part must learn the table by heart, so a large table gets a larger model
    and more steps. Inputs must be long enough to reach every state, and to go on from it."""
    if transitions <= 300:
        size = {"steps": 1500}
    elif transitions <= 1200:
        size = {"steps": 2000, "hidden": 64, "mlp_ratio": 4}
    else:
        size = {"steps": max(3000, transitions), "hidden": 96, "mlp_ratio": 4}
    recipe = LOCAL_RULE | size | {"heads": heads, "max_len": max(6, depth + 3), "balanced": 0.5}
    return recipe | {"near_first": 0.6, "stagger": 0.05} if heads > 1 else recipe


def multiplication_recipe(base: int) -> dict[str, Any]:
    recipe = LOCAL_RULE | {"max_len": 4, "heads": 3, "batchsize": 32, "balanced": 0.5}
    if base == 2:
        return recipe | FEW_SYMBOLS | {"mlp_ratio": 4}
    return recipe | {"hidden": 96, "mlp_ratio": 4, "steps": 6000, "lr": 0.005, "stagger": 0.1}


def grid_recipe(heads: int, values: int, entries: int) -> dict[str, Any]:
    sizes = {"max_len": 5, "heads": heads, "batchsize": 32} | TO_THE_RIGHT
    if values <= 4:
        return LOCAL_RULE | FEW_SYMBOLS | sizes | {"lr": 0.03, "weight_decay": 1.5}
    steps = min(6000, 2000 + entries)
    return MANY_SYMBOLS | sizes | {"hidden": 96, "steps": steps, "near_first": 1}


def turing_recipe(tokens: int, heads: int) -> dict[str, Any]:
    """Each head reads one of the cells above. A larger table gets a wider model and more steps."""
    size = {"hidden": 72, "steps": 2000} if tokens <= 80 else {"hidden": 96, "steps": 24 * tokens}
    inputs = {"max_len": 5, "batchsize": 32, "balanced": 0.125}
    return MANY_SYMBOLS | TO_THE_RIGHT | size | inputs | {"heads": heads}
