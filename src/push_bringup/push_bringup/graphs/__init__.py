"""Which nodes make up each graph, and with what parameters."""
