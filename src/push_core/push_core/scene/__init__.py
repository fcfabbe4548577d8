"""The scene file, which describes one cell: its keys, its checks and the working region."""
