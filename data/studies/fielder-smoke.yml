# The study `fielder`, too small to learn: it shows only that the notebook runs.
paper: fielder
smoke: true
seeds: 2
trials: 500
groups:
  - readings: [judged, floored-sigma+trace+flat-spot]
    cues: A
    curve_every: 100
    tests: [reliance, generalisation]
  - readings: [judged, floored-sigma+trace+flat-spot]
    curve_every: 100
