# A first study, of about four minutes on two cores. docs/study-file.md describes every key.
format: 1
name: quickstart
seed: 0
anchors: 20
families: [material]
agents: [bayes]
changes: [split, merge]
robot: ur3e
controls: [adaptive, prediction_error, untrained]
trials:
  development_min: 120
  development_max: 168
  revision: 144
  checkpoint_every: 12
  sham: 18
  episode: 9
  episodes_per_site: 1
  adaptive: 72
analysis:
  primary: main
  alpha: 0.05
  draws: 9999
  equivalence_margin: 0.05
