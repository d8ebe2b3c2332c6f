# For `snakemake --sdm conda`. Jobs import surveyrisk itself from the workflow's own folder.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
  - pip:
      - -r requirements.txt
