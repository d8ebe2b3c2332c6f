"""Survey-weighted conformal prediction sets and intervals."""
