"""Preparing new people for a saved model."""
