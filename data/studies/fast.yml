# Whatever learns quickest: one small network on normalised inputs, trained with Muon.
# Chosen on the mean success of all six cells, on seed 100, which is not reported.
steps: 15M
evaluate_in: pybullet
recipe:
  base: table-1
  hidden: [256, 128]
  shared_trunk: true
  normalise_inputs: true
  initial_gain: 2
  environments: 256
  horizon: 64
  epochs: 2
  minibatch: 4096
  discount: 0.995
  gae_lambda: 0.95
  clip: 0.2
  value_weight: 1.5
  kl_weight: 0
  learning_rate: 1e-3
  muon_rate: 0.02
  anneal: true
