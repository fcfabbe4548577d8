"""The node that relays a marker's poses."""
