"""`push check`: whether a cell is ready for a goal."""
