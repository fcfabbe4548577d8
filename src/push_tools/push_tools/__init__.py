"""The `push` command."""
