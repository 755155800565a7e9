# Table I in full, with the batch of 50,000 that RLlib 1.0.0 really collected. For a cluster.
steps: 1e9
recipe: table-1
ask_first: true
