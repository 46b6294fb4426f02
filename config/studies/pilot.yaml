# The three development families under every shipped architecture. It needs torch.
format: 2
name: pilot
seed: 1
anchors: 20
families: [material, context, relational]
agents: [bayes, ensemble, perspective]
changes: [split, merge]
robot: ur3e
