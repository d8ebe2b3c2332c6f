"""Weighted measures of held-out performance, with design-based intervals."""
