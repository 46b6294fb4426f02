format: 1
name: stage1, held out
seed: 11588177957357
anchors: 40
first_anchor: 10000
families:
- containers
agents:
- bayes
- ensemble
agent_folder: ''
agent_timeout_s: 30.0
policy: uncertainty
changes:
- split
- merge
robot: ur3e
skills:
- push
- lift
- press
levels:
- stroke_mm: 16.0
  cost: 2.0
probes:
- echo
- weigh
- home
- marker
- move
- pad
probe_cost: 1.0
trials:
  development_min: 120
  development_max: 168
  revision: 144
  checkpoint_every: 12
  sham: 18
  episode: 9
  episodes_per_site: 1
  adaptive: 72
controls: []
clocks: false
disturbances:
  latency_ms: 0.0
  jitter_ms: 0.0
  dropped_frames_percent: 0.0
  wear_percent_per_100_trials: 0.0
  table_drift_mm_per_100_trials: 0.0
  force_drift_percent_per_100_trials: 0.0
oracle_draws: 96
keep_raw: first
analysis:
  primary: main
  alpha: 0.05
  two_sided: false
  draws: 9999
  equivalence_margin: 0.05
  min_effect: 0.1
  power: 0.8
