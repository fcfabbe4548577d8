version: 1
table: {size: [0.9, 0.6]}
object: {box: [0.12, 0.10], height: 0.07}
pusher: {radius: 0.0125}
camera:
  position: [0.0, -0.5, 0.8]
  orientation: [-0.961, 0.0, 0.0, 0.276]
