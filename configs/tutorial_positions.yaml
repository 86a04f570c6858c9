# The tutorial's second run: learned positions, which start at zero.
# The recipe is explained in tutorial_no_positions.yaml.
pos_enc: learned
balanced: 0
warmup: 0
decay: 0
beta2: 0.999
clip: 0
embed_std: 0.33
