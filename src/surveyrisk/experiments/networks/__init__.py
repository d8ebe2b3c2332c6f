"""The simulation of survey-weighted networks and their prediction sets."""
