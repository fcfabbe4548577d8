# The paper's cell with a UR5e, across the table from the Kinect, whose stand is kept out of.
table: {size: [0.9, 0.6]}
object: {box: [0.12, 0.10], height: 0.07}
pusher: {radius: 0.0125}
camera:
  position: [0.0, -0.5, 0.8]
  orientation: [-0.961, 0.0, 0.0, 0.276]
robot:
  model: ur5e
  base: {position: [0.0, 0.55, 0.0], orientation: [0.0, 0.0, -0.707, 0.707]}
  stick: {mount: flange, length: 0.15}
  keep_out: [{size: [0.1, 0.1, 0.9], position: [0.0, -0.55, 0.45]}]
