# A study of your own: ./run reproduce --study data/studies/example.yml
# Only `steps` is required. Counts may be written 2000000, 2_000_000, 2e6 or 2M.
name: example # the folder under runs/; by default the file's name
steps: 1M # for each run, rounded up to whole batches

# The grid is every observation with every frame count and every seed.
observations: [joints, joints+tip] # joints, links, both, or features joined by +; or joints+my.py:function
frames: [1] # from 1 to 8, or a list such as [1, 2]
seeds: 2 # a count from seed 0, or a list such as [5, 6]

recipe: # fast, short, near, scaled or paper; or changes to one of those
  base: short
  learning_rate: 2e-3

task: # changes to our reading of the task; docs/tasks.md lists them
  stick_length: 0.9

train_under: baseline # a condition's name, mixed, or values such as {speed: [2, 4], delay: 2}
conditions: [baseline, speed-1-5] # where to evaluate; by default all seven
evaluation_steps: 20k
