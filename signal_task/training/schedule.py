"""What happens at which step. All of it is a function of the step, so resuming needs no state."""

from signal_task.config import Config


def rate_share(config: Config, step: int, steps: int) -> float:
    """Of the peak rate, for the update after `step` others: a linear rise, a plateau, a fall."""
    rising = (step + 1) / max(1, config.warmup * steps)
    falling = (steps - step) / max(1, config.decay * steps)
    return max(0, min(1, rising, falling))


def heatmap_steps(times: int, steps: int) -> set[int]:
    """Closer together at first, when the model changes most."""
    return {max(1, steps * i**2 // times**2) for i in range(1, times + 1)}


def snapshot_steps(times: int, steps: int) -> set[int]:
    """Spaced like the heatmaps, but from step 0, and all different while the steps last."""
    if times < 2:
        return {steps} if times else set()
    last = min(times - 1, steps)
    return {i + (steps - last) * i**2 // last**2 for i in range(last + 1)}
