# The paper's two 4x256 networks on raw observations, trained with Adam. Only the batch, epochs,
# step size, lambda, clip and KL settings differ from Table I.
steps: 30M
evaluate_in: pybullet
recipe:
  base: table-1
  environments: 512
  horizon: 64
  epochs: 1
  minibatch: 1024
  learning_rate: 5e-4
  anneal: true
  gae_lambda: 0.95
  clip: 0.2
  kl_weight: 0
