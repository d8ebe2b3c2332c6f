"""The report and the calculator: pages that need no network."""
