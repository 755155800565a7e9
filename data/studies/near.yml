# Table I with fewer, larger gradient steps. docs/near.md has the rules that chose them.
steps: 50M
seeds: 15
evaluate_in: pybullet
own_throws: true
recipe:
  base: table-1
  epochs: 1
  minibatch: 500
  learning_rate: 2e-4
