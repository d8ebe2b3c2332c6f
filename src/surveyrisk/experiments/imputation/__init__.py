"""How well imputation across sites works: in simulation, and on a real cohort."""
