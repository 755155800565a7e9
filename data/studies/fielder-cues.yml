# Beyond the paper: fielders under noise and delay, and each cue alone under two rules for its clip.
paper: fielder
seeds: 200
groups:
  - {readings: floored-sigma+trace+flat-spot, tests: stress}
  - {readings: floored-sigma+trace+flat-spot, cues: A+disparity, settings: A, tests: stress}
  - variant: clipped at 20
    readings: floored-sigma+trace+flat-spot
    settings: common
    senses: {percentile: 20, paper_clips: false}
    cues: [none, d_phi, d2_phi, distance, d_distance, v_p, d_v_p, tan, d_tan, d2_tan, disparity]
  - variant: clipped at 5
    readings: floored-sigma+trace+flat-spot
    settings: common
    senses: {percentile: 5, paper_clips: false}
    cues: [d_phi, d2_phi, distance, d_distance, v_p, d_v_p, tan, d_tan, d2_tan, disparity]
