# The joints nearest the base are free, and the rest are locked in the start pose.
steps: 3M
recipe: short
observations: [joints, links]
frames: 2
conditions: [baseline, speed-1-5]
evaluation_steps: 50k
variants:
  4-joints: {free_joints: 4}
  5-joints: {free_joints: 5}
  7-joints: {}
