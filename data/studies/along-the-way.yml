# Policies kept along the way, for extras/why_smaller. The rates are constant, so a snapshot is
# the policy that a shorter budget would have given.
#
# These rules were written before any run of this study. Each is judged on the 95% interval over
# seeds, and no run is dropped.
# - Matched success. The level is the highest multiple of 5% of baseline success that every run of
#   the default variant reaches. A run's share kept under a condition is interpolated at that level,
#   between the snapshots on either side of its first crossing. Links are more robust, and not only
#   further along, if their lead there is above zero.
# - Velocity actions explore poorly if their mean success over training is below the default's.
# - The slower arm widens the effect if Links lead by more in mean success over training.
# - The probe is least squares from one hidden layer of a Joints network to the stick's tip, scored
#   on episodes that it was not fitted on. The network has learned the tip's position if its best
#   layer has a smaller error than the best layer of the same network untrained.
steps: 5M
recipe:
  base: fast
  anneal: false
observations: [joints, links]
frames: 2
snapshots: [1M, 2M, 3M, 4M]
conditions: [baseline, speed-1-5, observation-0.25, velocity-0.25]
evaluation_steps: 50k
variants:
  default: {}
  velocity-actions: {actions: velocity}
  slower-arm: {max_joint_speed: 5} # half of our reading
