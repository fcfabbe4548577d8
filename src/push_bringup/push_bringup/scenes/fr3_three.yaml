# The cell of fr3.yaml, with three objects to arrange.
table: {size: [0.9, 0.6]}
objects:
  box: {box: [0.10, 0.07], height: 0.05, pose: [-0.16, 0.02, 0.3]}
  tin: {disc: 0.045, height: 0.05, pose: [0.0, 0.0, 0.0]}
  book: {box: [0.13, 0.09], height: 0.04, pose: [0.17, 0.03, -0.4]}
pusher: {radius: 0.0125}
camera:
  position: [0.0, -0.5, 0.8]
  orientation: [-0.961, 0.0, 0.0, 0.276]
robot:
  model: fr3
  base: {position: [0.0, 0.55, 0.0], orientation: [0.0, 0.0, -0.707, 0.707]}
  stick: {mount: flange, length: 0.15}
  keep_out: [{size: [0.1, 0.1, 0.9], position: [0.0, -0.55, 0.45]}]
