# The box starts in a pocket that opens away from the goal. Try `push send 0.36 0 0`.
table: {size: [1.0, 0.7]}
object: {box: [0.12, 0.10], height: 0.07}
pusher: {radius: 0.0125}
obstacles:
  - {box: [0.03, 0.26], pose: [0.155, 0.0, 0.0], height: 0.07}
  - {box: [0.2, 0.03], pose: [0.04, 0.115, 0.0], height: 0.07}
  - {box: [0.2, 0.03], pose: [0.04, -0.115, 0.0], height: 0.07}
camera:
  position: [0.0, -0.35, 1.25]
  orientation: [-0.9907, 0.0, 0.0, 0.1361]
