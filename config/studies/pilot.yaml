# The three development families with every shipped agent. It needs torch.
format: 2
name: pilot
seed: 7
anchors: 20
families: [material, context, relational]
agents: [bayes, ensemble, perspective, pixels]
changes: [split, merge]
robot: ur3e
