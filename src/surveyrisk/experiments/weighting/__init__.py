"""Do weights matter? Fitting and scoring with and without them."""
