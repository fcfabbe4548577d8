"""The PyBullet world, its camera, and the collection of training data."""
