# torch and PyBullet come from conda-forge, which has CPU builds of both for Linux and Apple silicon.
# Its PyBullet "3.25" is release 3.2.5.
name: intercept
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pytorch-cpu=2.13.0
  - pybullet=3.25
  - numpy=2.4.6
  - pip:
      - -r requirements.txt
