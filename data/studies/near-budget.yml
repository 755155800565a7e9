# All six cells on a seed that is not reported. docs/near.md has the rule that reads near's budget
# off their mean.
steps: 50M
recipe: near
seeds: [100]
conditions: baseline
