"""One module for each `push` command. Each imports its heavy libraries only when it runs."""
