# The tutorial's third experiment under the default recipe.
base: {pos_enc: learned, num_enc_layers: 6}
seeds: 20
