# The letters of word.yaml in a row. An S or an H reads the same upside down.
goals:
  P: [-0.165, 0, 0]
  U: [-0.055, 0, 0]
  S: {pose: [0.055, 0, 0], any_symmetric_yaw: true}
  H: {pose: [0.165, 0, 0], any_symmetric_yaw: true}
