# Which schemes add longer numbers, with ids by significance and without? No row has any of our aids.
base: ../addition.yaml
grid:
  pos_enc: [learned, sinusoidal, rotary, clipped]
  coupled: [true, false]
  score_noise: 0
  stagger: 0
lengths: [5, 10, 12, 15, 20, 30, 50, 100]
seeds: 5
