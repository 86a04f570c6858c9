# Which mixers find the first letter of the Signal task, with no positional encoding?
base: ../classroom.yaml
grid:
  mixer: [softmax, window, sink, forgetting, stick_breaking, path, differential, linear, decay, gla, delta, delta_negative, gated_delta, kda, delta_product, gru, bilinear, stack]
  heads: 4
  snapshots: 0
seeds: 3
