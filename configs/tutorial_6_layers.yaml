# The tutorial's third run: learned positions and six encoder layers.
# The recipe is explained in tutorial_no_positions.yaml.
pos_enc: learned
num_enc_layers: 6
lr: 0.01
balanced: 0
warmup: 0
decay: 0
beta2: 0.999
clip: 0
embed_std: 0.33
