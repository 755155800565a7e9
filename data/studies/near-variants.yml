# `near` with one thing changed at a time, for extras/why_smaller. `near` itself is the control.
#
# This rule was written before any run of this study. A change widens or narrows the Links effect
# if the 95% interval over seeds of its lead in mean success, less `near`'s lead, excludes zero.
# All have `near`'s budget, no run is dropped, and a variant is judged only once all its runs are in.
#
# A CPU without bfloat16 trains every variant in float32, which is a second change from `near`'s
# shipped runs. So each is also compared with the variant `float32`, and the text says where that
# comparison disagrees. This was added when only that variant had been run.
steps: 50M
recipe: near
observations: [joints, links]
frames: 2
conditions: [baseline, speed-1-5]
evaluate_in: pybullet
own_throws: true
variants:
  standardised: {normalise_inputs: true}
  float32: {precision: float32}
  harder: {duck_scale: 1, motor_torque: 300} # PyBullet's own duck, and the URDF's motors
  slower-arm: {max_joint_speed: 5} # half of our reading
