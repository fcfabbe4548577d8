"""An object's outline from its mesh."""
