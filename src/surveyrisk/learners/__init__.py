"""Risk models, fitted on arrays."""
