# Editing a given image: one concept changes, and the rest stays as near to it as can be.
# To use it, copy this file to a new folder as study.yaml, and run: cocog bank FOLDER
version: 1
title: Edits of one picture
task: 2afc
seed: 1

bank:
  space: creatures
  renderer: creatures    # for photos: `space: things-siglip` and `renderer: retouch`
  images: pictures       # try a copy of stimuli/creatures/bank/images
  continua:
    - edit: spiky_3.png
      concept: long_eared
  levels: 5
