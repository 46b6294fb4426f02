format: 2
name: stage1
seed: 8
anchors: 40
first_anchor: 0
families:
- material
- context
- relational
agents:
- bayes
- ensemble
- perspective
- pixels
agent_folder: ''
agent_timeout_s: 30.0
policy: uncertainty
execution: shared
changes:
- split
- merge
robot: ur3e
inventory:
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
  development_max: 144
  revision: 72
  checkpoint_every: 12
  sham: 18
  episode: 9
  episodes_per_site: 1
  healthy_episodes: 1
  lead_in: 18
  adaptive: 72
  concurrent_episodes: 4
controls: []
capabilities:
  sequences: 12
  rounds: 3
  choices: 18
  puzzles: 16
  twins: []
  required:
  - empowerment
  - sequences
  - fault_localisation
  - adaptation
  - entropy_reduction
  - regret
  - discrimination
  - discrimination_cost
  - exact_equivalence
  - approximate_equivalence
  - transfer_textures
  - transfer_viewpoints
  - transfer_combinations
  - transfer_morphologies
  - transfer_costs
  - revision
  - grouping
  - transfer_gain
  - code_length
  - flips
  - calibration
  - sensitivity
  - risk_coverage
  - unknowns
  threshold: 0.5
  thresholds: {}
  least_span: 0.005
ablations: []
masked_channel: travel_mm
clocks: false
disturbances:
  latency_ms: 0.0
  jitter_ms: 0.0
  dropped_frames_percent: 0.0
  wear_percent_per_100_trials: 0.0
  table_drift_mm_per_100_trials: 0.0
  force_drift_percent_per_100_trials: 0.0
  spoiled_trials_percent: 0.0
repeats:
  most: 5
  pause_after: 3
spare_trials: 0
oracle_draws: 96
keep_raw: first
analysis:
  primary: development
  alpha: 0.05
  two_sided: false
  draws: 9999
  equivalence_margin: 0.05
  min_effect: 0.1
  power: 0.8
