version: 1
table:
  size: [0.9, 0.6]
object: {disc: 0.05, height: 0.04}
pusher: {radius: 0.0125, max_push: 0.08, height: 0.02}
obstacles:
- box: [0.05, 0.04]
  height: 0.07
  pose: [-0.2, 0.1, 0.5]
- disc: 0.02
  height: 0.1
  pose: [0.3, -0.1, 0.0]
clearance: 0.015
camera:
  position: [0.0, -0.5, 0.8]
  orientation: [-0.961, 0.0, 0.0, 0.276]
  error: 0.0006
  field_of_view: [0.99, 0.76]
robot:
  model: fr3
  base:
    position: [0.0, 0.55, 0.0]
    orientation: [0.0, 0.0, -0.707, 0.707]
  calibrated: true
  stick: {mount: hand, length: 0.12, mass: 0.08}
  keep_out:
  - size: [0.1, 0.1, 0.9]
    position: [0.0, -0.55, 0.45]
