# What the page's Train button starts from: small and quick, with mostly uniform batches, so that
# a model without positions stalls close to the order-blind limit.
hidden: 32
steps: 1000
batchsize: 64
val_every: 100
heatmaps: 0
threads: 1
snapshots: 30
