# The quickstart in an imperfect lab.
# The sizes are plausible for USB sensors and printed parts.
format: 2
name: disturbed
seed: 0
anchors: 20
families: [material]
agents: [bayes]
changes: [split, merge]
robot: ur3e
trials:
  development_min: 120
  development_max: 144
  revision: 72
  checkpoint_every: 12
  sham: 18
  episode: 9
  episodes_per_site: 1
  healthy_episodes: 1
  lead_in: 18
disturbances:
  latency_ms: 30
  jitter_ms: 10
  dropped_frames_percent: 5
  wear_percent_per_100_trials: 1
  table_drift_mm_per_100_trials: 0.1
  force_drift_percent_per_100_trials: 0.5
analysis:
  alpha: 0.05
  draws: 9999
  equivalence_margin: 0.05
