"""What the recipes of the small tasks have in common. `signal` has none: its default is blind."""

FOUR_HEADS = {"hidden": 32, "heads": 4}
WITH_POSITIONS = FOUR_HEADS | {"pos_enc": "learned", "pos_std": 0.1, "batchsize": 64}
