# The fast recipe for a few million steps, where a larger Muon rate pays. The further studies and
# `compare_stick` use it.
steps: 3M
recipe:
  base: fast
  muon_rate: 0.05
