# The search for the settings that the fielder paper leaves out. Every other fielder study takes
# its settings, and the readings that it judges, from these results.
paper: fielder
search: null
groups:
  - readings:
      - as-printed
      - trace+flat-spot
      - flipped-sigma
      - flipped-sigma+trace
      - flipped-sigma+flat-spot
      - floored-sigma
      - floored-sigma+trace
      - floored-sigma+flat-spot
      - floored-sigma+flat-spot+limits
      - floored-sigma+flat-spot+own-acceleration
      - floored-sigma+flat-spot+differences
      - floored-sigma+flat-spot+limits+own-acceleration
      - floored-sigma+flat-spot+limits+differences
      - floored-sigma+trace+flat-spot
      - floored-sigma+trace+flat-spot+limits
      - floored-sigma+trace+flat-spot+own-acceleration
      - floored-sigma+trace+flat-spot+differences
      - floored-sigma+trace+flat-spot+limits+own-acceleration
      - floored-sigma+trace+flat-spot+limits+differences
  - variant: clip 0.1
    readings: [flipped-sigma, floored-sigma+flat-spot, floored-sigma+trace+flat-spot]
    cues: C
    senses: {d2_phi_clip: 0.1}
  - variant: clip 0.5
    readings: [flipped-sigma, floored-sigma+flat-spot, floored-sigma+trace+flat-spot]
    cues: C
    senses: {d2_phi_clip: 0.5}
