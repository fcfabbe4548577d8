# A tin on the paper's table. With no camera, the simulator's own pose stands in for the tracker.
table: {size: [0.9, 0.6]}
object: {disc: 0.05, height: 0.06}
pusher: {radius: 0.0125}
