"""Tasks in motion, for animations and for the report."""
