"""From recorded goals to tables and a report."""
