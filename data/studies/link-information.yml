# How much link information do Joints need? The first is the baseline.
steps: 3M
recipe: short
frames: 2
conditions: [baseline, speed-1-5]
evaluation_steps: 50k
observations:
  - joints
  - joints+tip
  - joints+stick
  - joints+stick+link7
  - joints+stick+link7+link6
  - joints+stick+link7+link6+link5
  - joints+stick+link7+link6+link5+link4
  - joints+stick+link7+link6+link5+link4+link3
  - joints+stick+link7+link6+link5+link4+link3+link2
  - both # adds link 1
  - links
  - sin_cos
  - relative_links
