"""An arm with joints behind a joint trajectory controller."""
