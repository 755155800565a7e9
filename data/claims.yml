# The papers' testable claims, in our words. docs/verdicts.md explains the keys and the rule, and
# notebooks/05_figures.ipynb applies it.

stick:
  basis: our recipe, budget, stick, duck and acceleration
  measures:  # `published` names a row and a column of data/published/stick.csv
    steps_to_85:
      {unit: ratio of steps to 85%, evidence: stick_steps, published: [baseline, steps_to_85]}
    mean_success: {unit: points of mean success over training, evidence: stick_learning}
    success: {unit: points, evidence: stick_table2, published: [baseline, success]}
    robot_share_of_failures:
      {unit: points, evidence: stick_table2, published: [baseline, robot_share]}
    ground_increase:
      {unit: points, evidence: stick_fig5, published: [velocity-0.25, ground_increase]}
    kept_speed-1-5: {unit: points kept, evidence: stick_table3, published: [speed-1-5, kept]}
    kept_observation-0.05:
      {unit: "% kept", evidence: stick_table4, published: [observation-0.05, kept]}
    kept_observation-0.25:
      {unit: points kept, evidence: stick_table4, published: [observation-0.25, kept]}
    kept_velocity-0.05: {unit: "% kept", evidence: stick_table5, published: [velocity-0.05, kept]}
    kept_velocity-0.25:
      {unit: points kept, evidence: stick_table5, published: [velocity-0.25, kept]}
  claims:
    # The abstract does not name a number of frames, so its statements are judged over both.
    - {id: faster, where: Abstract, primary: learning speed,
       claim: Joints need more steps than Links, measure: steps_to_85, estimate: ratio,
       of: [joints-1f, joints-2f], against: [links-1f, links-2f]}
    - {id: final, where: Abstract, primary: final success,
       claim: Links end above Joints, measure: success,
       of: [links-1f, links-2f], against: [joints-1f, joints-2f]}
    - {id: frame-use, where: "Abstract, VI", primary: use of a second frame,
       claim: Links gain more from a second frame than Joints, measure: success,
       of: [links-2f, joints-1f], against: [links-1f, joints-2f], times: 2}
    - {id: speed, where: Abstract, primary: new speeds,
       claim: "At 1-5 m/s, Links keep more than Joints", measure: kept_speed-1-5,
       of: [links-1f, links-2f], against: [joints-1f, joints-2f]}
    - {id: noise, where: "Abstract, VI", primary: noisy observations,
       claim: "Under 0.25 m noise, Links keep more than Joints", measure: kept_observation-0.25,
       of: [links-1f, links-2f], against: [joints-1f, joints-2f]}
    - {id: kicks, where: "Abstract, VI", primary: disturbed flights,
       claim: "Under 0.25 m/s kicks, Links keep more than Joints", measure: kept_velocity-0.25,
       of: [links-1f, links-2f], against: [joints-1f, joints-2f]}

    - {id: faster-1f, where: V-A1,
       claim: "With 1 frame, Joints need more steps than Links",
       measure: steps_to_85, of: [joints-1f], against: [links-1f], estimate: ratio}
    - {id: faster-2f, where: V-A2,
       claim: "With 2 frames, Joints need more steps than Links",
       measure: steps_to_85, of: [joints-2f], against: [links-2f], estimate: ratio}
    - {id: ahead-1f, where: Fig. 2,
       claim: "With 1 frame, Links lead Joints over the course of training",
       measure: mean_success, of: [links-1f], against: [joints-1f], matters_from: 3}
    - {id: ahead-2f, where: Fig. 2,
       claim: "With 2 frames, Links lead Joints over the course of training",
       measure: mean_success, of: [links-2f], against: [joints-2f], matters_from: 3}
    - {id: final-1f, where: V-A1,
       claim: "With 1 frame, Links end above Joints",
       measure: success, of: [links-1f], against: [joints-1f]}
    - {id: final-2f, where: V-A2,
       claim: "With 2 frames, Links end above Joints",
       measure: success, of: [links-2f], against: [joints-2f]}
    - {id: robot-share, where: V-A1,
       claim: Hits on the robot are a larger share of Joints' failures than of Links',
       measure: robot_share_of_failures, of: [joints-1f], against: [links-1f]}
    - {id: frame-slows-joints, where: V-A2,
       claim: A second frame slows Joints' learning,
       measure: steps_to_85, of: [joints-2f], against: [joints-1f], estimate: ratio}
    - {id: frame-slows-links, where: V-A2,
       claim: A second frame slows Links' learning,
       measure: steps_to_85, of: [links-2f], against: [links-1f], estimate: ratio}
    - {id: frame-hurts-joints, where: V-A2,
       claim: A second frame lowers Joints' final success,
       measure: success, of: [joints-1f], against: [joints-2f]}
    - {id: frame-helps-links, where: V-A2,
       claim: A second frame raises Links' final success,
       measure: success, of: [links-2f], against: [links-1f]}
    - {id: both-final-1f, where: V-A3,
       claim: "With 1 frame, Both end above Links",
       measure: success, of: [both-1f], against: [links-1f]}
    - {id: both-faster-2f, where: V-A3,
       claim: "With 2 frames, Links need more steps than Both",
       measure: steps_to_85, of: [links-2f], against: [both-2f], estimate: ratio}
    - {id: speed-1f, where: V-B1,
       claim: "At 1-5 m/s with 1 frame, Links keep more than Joints",
       measure: kept_speed-1-5, of: [links-1f], against: [joints-1f]}
    - {id: speed-2f, where: V-B1,
       claim: "At 1-5 m/s with 2 frames, Links keep more than Joints",
       measure: kept_speed-1-5, of: [links-2f], against: [joints-2f]}
    - {id: speed-frame-joints, where: V-B1,
       claim: At 1-5 m/s a second frame hurts Joints,
       measure: kept_speed-1-5, of: [joints-1f], against: [joints-2f]}
    - {id: speed-frame-links, where: V-B1,
       claim: At 1-5 m/s a second frame helps Links,
       measure: kept_speed-1-5, of: [links-2f], against: [links-1f]}
    - {id: noise-1f, where: "V-B2, VI",
       claim: "Under 0.25 m noise with 1 frame, Links keep more than Joints",
       measure: kept_observation-0.25, of: [links-1f], against: [joints-1f]}
    - {id: noise-2f, where: "V-B2, VI",
       claim: "Under 0.25 m noise with 2 frames, Links keep more than Joints",
       measure: kept_observation-0.25, of: [links-2f], against: [joints-2f]}
    - {id: noise-both-1f, where: V-B2,
       claim: "Under 0.25 m noise with 1 frame, Both keep more than Links",
       measure: kept_observation-0.25, of: [both-1f], against: [links-1f]}
    - {id: noise-both-2f, where: V-B2,
       claim: "Under 0.25 m noise with 2 frames, Both keep more than Links",
       measure: kept_observation-0.25, of: [both-2f], against: [links-2f]}
    - {id: kicks-1f, where: "V-B3, VI",
       claim: "Under 0.25 m/s kicks with 1 frame, Links keep more than Joints",
       measure: kept_velocity-0.25, of: [links-1f], against: [joints-1f]}
    - {id: kicks-2f, where: "V-B3, VI",
       claim: "Under 0.25 m/s kicks with 2 frames, Links keep more than Joints",
       measure: kept_velocity-0.25, of: [links-2f], against: [joints-2f]}
    - {id: kicks-frame-links, where: V-B3,
       claim: Under 0.25 m/s kicks a second frame helps Links,
       measure: kept_velocity-0.25, of: [links-2f], against: [links-1f]}
    - {id: kicks-frame-joints, where: V-B3,
       claim: Under 0.25 m/s kicks a second frame hurts Joints,
       measure: kept_velocity-0.25, of: [joints-1f], against: [joints-2f]}
    - {id: kicks-ground, where: V-B3,
       claim: "With 2 frames, kicks add more ground hits for Joints than for Links",
       measure: ground_increase, of: [joints-2f], against: [links-2f]}
    - {id: both-final-2f, where: V-A3,
       claim: "With 2 frames, Both and Links end about equal",
       measure: success, of: [both-2f], against: [links-2f], accept: [-3, 3]}
    - {id: both-speed, where: V-B1,
       claim: "At 1-5 m/s with 2 frames, Both and Links keep about as much",
       measure: kept_speed-1-5, of: [both-2f], against: [links-2f], accept: [-3, 3]}
    - {id: both-kicks, where: V-B3,
       claim: "Under 0.25 m/s kicks with 2 frames, Both and Links keep about as much",
       measure: kept_velocity-0.25, of: [both-2f], against: [links-2f], accept: [-3, 3]}
    - {id: best-rate, where: Table II,
       claim: Links with 2 frames end at the published success rate, unit: "% success",
       measure: success, estimate: percent, of: [links-2f], within: 3}
    - {id: small-noise, where: V-B2,
       claim: Noise of 0.05 m costs the six cells as little as published,
       measure: kept_observation-0.05, within: 3,
       of: [joints-1f, links-1f, both-1f, joints-2f, links-2f, both-2f]}
    - {id: small-kicks, where: V-B3,
       claim: Kicks of 0.05 m/s cost the six cells as little as published,
       measure: kept_velocity-0.05, within: 3,
       of: [joints-1f, links-1f, both-1f, joints-2f, links-2f, both-2f]}
    # No recipe or budget could explain a miss: the joints cannot turn far enough in time.
    - {id: printed-acceleration, where: "III-A, Table II", basis: "",
       claim: Links pass 85% with the printed 1 rad/s², unit: "% success",
       measure: success, estimate: percent, of: [acceleration-1/links-2f], accept: [85, .inf],
       evidence: stick_assumptions}

fielder:
  basis: our networks, rates and repaired exploration, which the paper leaves out or cannot mean
  measures:  # `published` names a row and a column of data/published/fielder.csv
    learned_A: {unit: "% of runs", evidence: fielder_sets}
    learned_B: {unit: "% of runs", evidence: fielder_sets}
    learned_C: {unit: "% of runs", evidence: fielder_sets}
    runs_away_B: {unit: "% of runs", evidence: fielder_behaviours}
    still_running: {unit: "% of catches", evidence: fielder_behaviours}
    wrong_way_first: {unit: "% of starts", evidence: fielder_behaviours}
    wrong_way_excess: {unit: points, evidence: fielder_behaviours}
    wide_success: {unit: "% caught", evidence: fielder_fig7}
    early_reliance_lead: {unit: more points lost without it, evidence: fielder_reliance}
    late_reliance_lead: {unit: more points lost without it, evidence: fielder_reliance}
    early_information_lead: {unit: points of variance explained, evidence: fielder_information}
    late_information_lead: {unit: points of variance explained, evidence: fielder_information}
    range_60_vacuum: {unit: m, evidence: fielder_flights, published: [60-vacuum, range]}
    range_60: {unit: m, evidence: fielder_flights, published: ["60", range]}
    time_60: {unit: s, evidence: fielder_flights, published: ["60", time]}
    range_45: {unit: m, evidence: fielder_flights, published: ["45", range]}
    range_57: {unit: m, evidence: fielder_flights, published: ["57", range]}
    range_62: {unit: m, evidence: fielder_flights, published: ["62", range]}
    range_75: {unit: m, evidence: fielder_flights, published: ["75", range]}
    zero_vacuum: {unit: largest size in 1/s², evidence: fielder_fig2}
    zero_drag: {unit: largest size in 1/s², evidence: fielder_fig3}
    sign_margin: {unit: least margin in 1/s², evidence: fielder_fig2}
    late_spike: {unit: last value over the median, evidence: fielder_fig3}
    vp_late: {unit: widest spread after 3 s over that before, evidence: fielder_fig5}
  claims:
    # A run either learns or collapses, so these are judged by the share of runs. "It learns" needs
    # most runs to; "it could not learn", said of ten runs, needs fewer than one in ten to.
    - {id: a-learns, where: "Abstract, Fig. 4", primary: learning to catch,
       claim: With d²(tan φ)/dt² and v_p most runs learn,
       measure: learned_A, estimate: share, accept: [50, .inf]}
    - {id: early-information, where: Abstract, primary: optical acceleration as the best early cue,
       claim: "Early on, d²(tan φ)/dt² tells more than any other cue",
       measure: early_information_lead, estimate: exact, basis: our measure of what a cue tells}
    - {id: late-information, where: Abstract, primary: v_p as the better late cue,
       claim: "Late on, v_p tells more than d²(tan φ)/dt²",
       measure: late_information_lead, estimate: exact, basis: our measure of what a cue tells}
    - {id: early-cue, where: "Abstract, Results", primary: steering by optical acceleration early,
       claim: "Early on, it relies more on d²(tan φ)/dt² than on v_p",
       measure: early_reliance_lead, matters_from: 3}
    - {id: late-cue, where: "Abstract, Results", primary: steering by v_p late,
       claim: "Late on, it relies more on v_p than on d²(tan φ)/dt²",
       measure: late_reliance_lead, matters_from: 3}
    - {id: generalises, where: "Abstract, Fig. 7", primary: new launches,
       claim: "Trained on 57-62°, it catches over 80% on 45-75°",
       measure: wide_success, estimate: percent, accept: [80, .inf]}
    - {id: still-running, where: "Abstract, Fig. 6", primary: running at the catch,
       claim: It is mostly still running at the catch,
       measure: still_running, estimate: percent, accept: [50, .inf]}
    - {id: wrong-way, where: "Abstract, Fig. 6", primary: starting the wrong way,
       claim: "From just in front, it mostly starts the wrong way",
       measure: wrong_way_first, estimate: percent, accept: [50, .inf]}

    - {id: wrong-way-control, where: Fig. 6,
       claim: It starts the wrong way more often from in front than from behind,
       measure: wrong_way_excess, matters_from: 3}
    - {id: b-fails, where: "Results, Fig. 4", claim: With d²(tan φ)/dt² alone it does not learn,
       measure: learned_B, estimate: share, accept: [-.inf, 10], unit: "% of runs that do"}
    - {id: c-fails, where: "Results, Fig. 4", claim: With d²φ/dt² alone it does not learn,
       measure: learned_C, estimate: share, accept: [-.inf, 10], unit: "% of runs that do"}
    - {id: vp-helps, where: Conclusion, claim: Adding v_p makes more runs learn, unit: points,
       measure: learned_A, minus: learned_B, estimate: share, accept: [3, .inf]}
    - {id: b-runs-away, where: Results, claim: Without v_p most runs learn to run away,
       measure: runs_away_B, estimate: share, accept: [50, .inf]}

    # Computed, not learned.
    - {id: range-60-vacuum, where: Fig. 2, claim: A launch at 60° in a vacuum has the published range,
       measure: range_60_vacuum, estimate: exact, within_share: 0.01, basis: ""}
    - {id: range-60, where: Fig. 3, claim: A launch at 60° has the published range,
       measure: range_60, estimate: exact, within_share: 0.01, basis: ""}
    - {id: time-60, where: Fig. 3, claim: A launch at 60° has the published time,
       measure: time_60, estimate: exact, within_share: 0.01,
       basis: we interpolate the landing between samples}
    - {id: range-45, where: Results, claim: A launch at 45° has the published range,
       measure: range_45, estimate: exact, within_share: 0.01,
       basis: we interpolate the landing between samples}
    - {id: range-57, where: Results, claim: A launch at 57° has the published range,
       measure: range_57, estimate: exact, within_share: 0.01, basis: ""}
    - {id: range-62, where: Results, claim: A launch at 62° has the published range,
       measure: range_62, estimate: exact, within_share: 0.01, basis: ""}
    - {id: range-75, where: Results, claim: A launch at 75° has the published range,
       measure: range_75, estimate: exact, within_share: 0.01,
       basis: we interpolate the landing between samples}
    # 0.001/s² is far above rounding error, and 0.1% of the range that the paper clips to.
    - {id: zero-vacuum, where: Fig. 2,
       claim: "In a vacuum, d²(tan φ)/dt² stays zero at the landing point",
       measure: zero_vacuum, estimate: exact, accept: [-.inf, 0.001], basis: ""}
    - {id: zero-drag, where: Results,
       claim: "With drag, d²(tan φ)/dt² stays zero at the landing point",
       measure: zero_drag, estimate: exact, accept: [-.inf, 0.001], basis: ""}
    - {id: sign, where: Physics, claim: In a vacuum its sign tells a long ball from a short one,
       measure: sign_margin, estimate: exact, basis: ""}
    - {id: late-spike, where: Fig. 3,
       claim: "Near the landing point it is small for most of the flight, then large",
       measure: late_spike, estimate: exact, accept: [10, .inf], basis: ""}
    - {id: vp-late, where: Fig. 5, claim: v_p tells fielders' places apart only late,
       measure: vp_late, estimate: exact, accept: [2, .inf], basis: ""}
