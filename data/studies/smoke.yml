# The fast recipe on a tiny budget, for CI and a first look. Its numbers are not results.
steps: 300k
recipe: short
seeds: 2
evaluation_steps: 5000
smoke: true
