# Each training episode draws one of the seven conditions, so none of them tests generalisation.
steps: 20M
observations: links
frames: 2
train_under: mixed
evaluate_in: pybullet
