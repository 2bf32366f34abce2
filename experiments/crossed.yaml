# Grids in which spikes and stripes vary at every level of each other. Run pair.yaml first, in a
# folder `pair` beside this study's, or delete the line with `calibration`.
version: 1
task: 2afc
seed: 1
bank:
  space: creatures
  levels: 5
  calibration: ../pair
  continua:
    - {design: crossed, concept: [spiky, striped], count: 3}
simulation:
  weights: {striped: 0.5}   # to rehearse: simulated observers care half as much about stripes
