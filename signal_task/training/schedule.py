"""What happens at which step. All of it is a function of the step, so resuming needs no state."""

from signal_task.config import Config

BURST_STEPS, BURST_VALUES = 25, 4_000_000  # a burst lasts a tenth of a second or so, at most


def learning_rate(config: Config, step: int) -> float:
    """The rate of the update after `step` others: a linear rise, a plateau, a linear fall."""
    rising = (step + 1) / max(1, config.warmup * config.steps)
    falling = (config.steps - step) / max(1, config.decay * config.steps)
    return config.lr * min(1, rising, falling)


def heatmap_steps(config: Config) -> set[int]:
    """Closer together at first, when the model changes most."""
    times = config.heatmaps
    return {max(1, config.steps * i**2 // times**2) for i in range(1, times + 1)}


def next_multiple(step: int, interval: int) -> int:
    return (step // interval + 1) * interval


def burst_end(config: Config, step: int) -> int:
    """Where the burst that starts at `step` ends: soon, and never past anything that is due.

    Lightning's work on each batch is a fifth of a step of the default model, and more of a
    smaller one. So its "batch" is a burst of steps. A large model gets bursts of one.
    """
    values = config.batchsize * (config.max_len + 1) * config.hidden * (config.num_enc_layers + 1)
    intervals = config.log_every, config.val_every, config.save_every
    return min(
        step + min(BURST_STEPS, max(1, BURST_VALUES // values)),
        *(next_multiple(step, interval) for interval in intervals),
        *(due for due in (1, config.steps, *heatmap_steps(config)) if due > step),
    )
