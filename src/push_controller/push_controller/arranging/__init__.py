"""Several objects, moved one at a time with the others as obstacles."""
