# Each training episode draws one of the seven conditions, so none of them tests generalisation.
steps: 40M
recipe: # one pass over larger batches, which learns noisy episodes better for the time
  base: fast
  epochs: 1
  environments: 512
  discount: 0.99
  gae_lambda: 0.9
observations: links
frames: 2
train_under: mixed
evaluate_in: pybullet
