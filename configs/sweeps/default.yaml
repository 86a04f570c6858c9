# The default recipe with learned positions.
base: {pos_enc: learned}
seeds: 10
