# Stage 2 of the paper's programme: the capability profile of each shipped agent that sees records,
# and the six ablations. It needs torch.
# docs/explanation/capabilities.md and docs/explanation/ablations.md describe them.
format: 2
name: stage2
seed: 3
anchors: 24
families: [material, context, relational]
agents: [bayes, ensemble, perspective]
changes: [split, merge, stable]
robot: ur3e
capabilities:
  twins: [A]
  required: all
  threshold: 0.5
ablations: all
