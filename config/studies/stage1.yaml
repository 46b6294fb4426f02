# Stage 1 of the paper's programme. It needs torch.
# docs/guides/preregistration.md says how to size, lock and run it.
format: 2
name: stage1
seed: 8
anchors: 40
families: [material, context, relational]
agents: [bayes, ensemble, perspective, pixels]
changes: [split, merge]
robot: ur3e
analysis:
  primary: development
  alpha: 0.05
  min_effect: 0.1
  power: 0.8
