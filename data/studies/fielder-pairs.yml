# Every pair of cues under three rules for the clip, and the single cues that fielder-cues lacks.
paper: fielder
seeds: 200
groups:
  - variant: clipped at 1
    readings: floored-sigma+trace+flat-spot
    settings: common
    senses: {percentile: 1, paper_clips: false}
    curve_every: 10000
    cues: [d_phi+d2_phi, d_phi+distance, d_phi+d_distance, d_phi+v_p, d_phi+d_v_p, d_phi+tan,
      d_phi+d_tan, d_phi+d2_tan, d_phi+disparity, d2_phi+distance, d2_phi+d_distance, d2_phi+v_p,
      d2_phi+d_v_p, d2_phi+tan, d2_phi+d_tan, d2_phi+d2_tan, d2_phi+disparity, distance+d_distance,
      distance+v_p, distance+d_v_p, distance+tan, distance+d_tan, distance+d2_tan,
      distance+disparity, d_distance+v_p, d_distance+d_v_p, d_distance+tan, d_distance+d_tan,
      d_distance+d2_tan, d_distance+disparity, v_p+d_v_p, v_p+tan, v_p+d_tan, v_p+d2_tan,
      v_p+disparity, d_v_p+tan, d_v_p+d_tan, d_v_p+d2_tan, d_v_p+disparity, tan+d_tan, tan+d2_tan,
      tan+disparity, d_tan+d2_tan, d_tan+disparity, d2_tan+disparity]
  - variant: clipped at 5
    readings: floored-sigma+trace+flat-spot
    settings: common
    senses: {percentile: 5, paper_clips: false}
    curve_every: 10000
    cues: [d_phi+d2_phi, d_phi+distance, d_phi+d_distance, d_phi+v_p, d_phi+d_v_p, d_phi+tan,
      d_phi+d_tan, d_phi+d2_tan, d_phi+disparity, d2_phi+distance, d2_phi+d_distance, d2_phi+v_p,
      d2_phi+d_v_p, d2_phi+tan, d2_phi+d_tan, d2_phi+d2_tan, d2_phi+disparity, distance+d_distance,
      distance+v_p, distance+d_v_p, distance+tan, distance+d_tan, distance+d2_tan,
      distance+disparity, d_distance+v_p, d_distance+d_v_p, d_distance+tan, d_distance+d_tan,
      d_distance+d2_tan, d_distance+disparity, v_p+d_v_p, v_p+tan, v_p+d_tan, v_p+d2_tan,
      v_p+disparity, d_v_p+tan, d_v_p+d_tan, d_v_p+d2_tan, d_v_p+disparity, tan+d_tan, tan+d2_tan,
      tan+disparity, d_tan+d2_tan, d_tan+disparity, d2_tan+disparity]
  - variant: clipped at 20
    readings: floored-sigma+trace+flat-spot
    settings: common
    senses: {percentile: 20, paper_clips: false}
    curve_every: 10000
    cues: [d_phi+d2_phi, d_phi+distance, d_phi+d_distance, d_phi+v_p, d_phi+d_v_p, d_phi+tan,
      d_phi+d_tan, d_phi+d2_tan, d_phi+disparity, d2_phi+distance, d2_phi+d_distance, d2_phi+v_p,
      d2_phi+d_v_p, d2_phi+tan, d2_phi+d_tan, d2_phi+d2_tan, d2_phi+disparity, distance+d_distance,
      distance+v_p, distance+d_v_p, distance+tan, distance+d_tan, distance+d2_tan,
      distance+disparity, d_distance+v_p, d_distance+d_v_p, d_distance+tan, d_distance+d_tan,
      d_distance+d2_tan, d_distance+disparity, v_p+d_v_p, v_p+tan, v_p+d_tan, v_p+d2_tan,
      v_p+disparity, d_v_p+tan, d_v_p+d_tan, d_v_p+d2_tan, d_v_p+disparity, tan+d_tan, tan+d2_tan,
      tan+disparity, d_tan+d2_tan, d_tan+disparity, d2_tan+disparity]
  - variant: clipped at 1
    readings: floored-sigma+trace+flat-spot
    settings: common
    senses: {percentile: 1, paper_clips: false}
    curve_every: 10000
    cues: [none, d_phi, d2_phi, distance, d_distance, v_p, d_v_p, tan, d_tan, d2_tan, disparity]
  - variant: clipped at 5
    readings: floored-sigma+trace+flat-spot
    settings: common
    senses: {percentile: 5, paper_clips: false}
    curve_every: 10000
    cues: none
