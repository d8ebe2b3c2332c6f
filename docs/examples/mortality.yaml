# Stands in for the shipped mortality study, on a joined extract of NHANES III.
title: Mortality in US adults, an extract of NHANES III
source: {file: extract.csv}
id: SEQN
design: {weight: WTPFHX6, strata: SDPSTRA6, psu: SDPPSU6}
variables:
  age: {label: Age, unit: years}
  sex: {label: Sex}
  race_ethnicity: {label: Race and ethnicity}
  education: {label: Education}
  region_inferred: {label: Region}
  metro_inferred: {label: Large metropolitan area, levels: &truth {0: No, 1: Yes}}
  income_lt_20k: {label: "Income under $20,000", levels: *truth}
  married: {label: Married, levels: *truth}
  smoking: {label: Smoking}
  general_health: {label: General health}
  bmi: {label: Body mass index, unit: kg/m²}
  sbp: {label: Systolic pressure, unit: mmHg}
  dbp: {label: Diastolic pressure, unit: mmHg}
outcome: {column: died_2015, name: death}
models:
  full: [age, sex, race_ethnicity, education, region_inferred, metro_inferred, income_lt_20k,
         married, smoking, general_health, bmi, sbp, dbp]
learners: [logistic, network, boosting]
subgroups: [sex, race_ethnicity]
splits: {unit: people}
