"""The table of nodes, and running them."""
