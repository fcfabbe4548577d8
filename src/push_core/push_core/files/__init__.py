"""Reading users' YAML and CSV files, with refusals that name the cause."""
