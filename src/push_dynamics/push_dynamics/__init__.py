"""Models of pushing, their weights, training and evaluation."""
