# Table I as it is, on the two cells with the paper's largest effect, until a run has passed 85%.
steps: 80M
stop_at: 85
recipe: paper
observations: [joints, links]
frames: 2
seeds: 3
evaluate_in: pybullet
own_throws: true
ask_first: true
