# The fielder paper's sets A, B and C under every reading, with all its tests under the judged ones.
paper: fielder
seeds: 200
groups:
  - {readings: judged, cues: A, curve_every: 200, tests: [reliance, generalisation]}
  - {readings: judged, curve_every: 200}
  - {readings: searched}
