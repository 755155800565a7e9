# The fielder paper's sets A, B and C under every reading. All its tests are made under the judged
# readings, and under the two that `compare_fielder` uses.
paper: fielder
seeds: 200
groups:
  - readings: [judged, floored-sigma+flat-spot, floored-sigma+trace+flat-spot]
    cues: A
    curve_every: 200
    tests: [reliance, generalisation]
  - readings: [judged, floored-sigma+flat-spot, floored-sigma+trace+flat-spot]
    curve_every: 200
  - readings: searched
