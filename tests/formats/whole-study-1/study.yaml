version: 1
title: A study of the first release, with scripted answers
task: 2afc
seed: 3
bank:
  space: creatures
  continua: [{concept: spiky, sham: true}, {concept: striped, against: spotted}]
  levels: 4
  practice: 1
  catch: 1
selection: {method: adaptive, deadline: 60}
session:
  repeats: 5
  conditions: {brief: {duration: 0.5}, free: }
  text: {consent: "May we?"}
