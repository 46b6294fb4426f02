# `stage4` for the simulator, in the imperfect lab of `disturbed`, and with one stroke in 50 spoiled.
format: 2
name: stage4_disturbed
seed: 6
anchors: 40
families: [relational]
agents: [bayes]
changes: [split, merge]
robot: ur3e
inventory: standard
execution: shared
oracle_draws: 72
disturbances:
  latency_ms: 30
  jitter_ms: 10
  dropped_frames_percent: 5
  wear_percent_per_100_trials: 1
  table_drift_mm_per_100_trials: 0.1
  force_drift_percent_per_100_trials: 0.5
  spoiled_trials_percent: 2
analysis:
  primary: development
  alpha: 0.05
  min_effect: 0.1
  power: 0.8
