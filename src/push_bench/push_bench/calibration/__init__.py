"""The benchmark of `push calibrate`."""
