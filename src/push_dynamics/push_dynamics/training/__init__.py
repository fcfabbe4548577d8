"""Training the shipped architectures on data sets."""
