# Two choices that the paper leaves open: whose settings B and C use, and the clip on d²φ/dt².
paper: fielder
seeds: 200
groups:
  - variant: settings of A
    readings: [judged, floored-sigma+flat-spot]
    cues: [B, C]
    settings: A
  - variant: clip 0.1
    readings: [flipped-sigma, floored-sigma+flat-spot]
    cues: C
    senses: {d2_phi_clip: 0.1}
  - variant: clip 0.5
    readings: [flipped-sigma, floored-sigma+flat-spot]
    cues: C
    senses: {d2_phi_clip: 0.5}
