# The tutorial's first run: no positional encoding, so it stalls near the order-blind limit.
# Its recipe is uniform batches and default Adam at a constant rate. Its text gives the rate as
# 1e-2, our default; add --lr 1e-3 for the rate in its code.
balanced: 0
warmup: 0
decay: 0
beta2: 0.999
clip: 0
embed_std: 0.33  # as in PyTorch's Linear on a one-hot input of 3 letters
