# conda brings Python, and a compiler for PyBullet, which has no build for this Python.
name: intercept
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - c-compiler
  - cxx-compiler
  - pip:
      - -r requirements.txt
