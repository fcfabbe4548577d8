# A concave object, watched by a Kinect.
table: {size: [0.9, 0.6]}
object:
  polygon: [[-0.05, -0.05], [0.07, -0.05], [0.07, 0.01], [0.01, 0.01], [0.01, 0.07], [-0.05, 0.07]]
  height: 0.05
pusher: {radius: 0.0125}
camera:
  position: [0.0, -0.5, 0.8]
  orientation: [-0.961, 0.0, 0.0, 0.276]
