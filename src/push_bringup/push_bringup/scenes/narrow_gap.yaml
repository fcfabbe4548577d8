# The gap is 4 cm wider than the box's short side, so the box must turn. Try `push send 0.42 0 0`.
table: {size: [1.1, 0.6]}
object: {box: [0.09, 0.13], height: 0.07}
pusher: {radius: 0.0125}
obstacles:
  - {box: [0.03, 0.235], pose: [0.2, 0.1825, 0.0], height: 0.07}
  - {box: [0.03, 0.235], pose: [0.2, -0.1825, 0.0], height: 0.07}
camera:
  position: [0.0, -0.35, 1.25]
  orientation: [-0.9907, 0.0, 0.0, 0.1361]
