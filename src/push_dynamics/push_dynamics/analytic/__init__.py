"""Quasi-static pushing with an ellipsoidal limit surface."""
