"""Planning pushes and closing the loop."""
