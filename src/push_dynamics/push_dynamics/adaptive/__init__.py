"""The default model, which adapts to the object from the pushes so far."""
