# Each size and limit that the paper leaves out, changed on its own. Do Links still beat Joints?
steps: 3M
recipe: short
observations: [joints, links]
frames: 2
conditions: [baseline, speed-1-5]
variants:
  default: {}
  stick-0.5m: {stick_length: 0.5}
  stick-1.1m: {stick_length: 1.1}
  duck-1x: {duck_scale: 1}
  duck-3x: {duck_scale: 3}
  acceleration-1: {acceleration: 1} # as the paper prints it
  acceleration-50: {acceleration: 50}
  acceleration-200: {acceleration: 200}
  motors-300: {motor_torque: 300} # the limit in the robot's URDF
# Policies trained with strong motors are also tested in PyBullet with these (N m).
motor_torques: [5000, 300]
evaluation_steps: 50k
