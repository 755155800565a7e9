# The candidates for near's recipe. docs/near.md has the rule that chooses among them.
steps: 20M
recipe: {base: paper, epochs: 1}
observations: links
frames: 1
seeds: [100]
conditions: baseline
variants:
  500 at 2e-4: {minibatch: 500, learning_rate: 2e-4}
  500 at 4e-4: {minibatch: 500, learning_rate: 4e-4}
  250 at 2e-4: {minibatch: 250, learning_rate: 2e-4}
