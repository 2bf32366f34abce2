# The manipulation check: "Which is more spiky?" and "Which is more striped?" on both kinds of
# continuum. Its results also calibrate other studies, such as crossed.yaml.
version: 1
task: pair
seed: 1
bank:
  space: creatures
  levels: 5
  continua:
    - {concept: spiky, count: 3}
    - {concept: striped, count: 3}
