# A module beside the study file is found from any folder.
name: counts beside bayes
anchors: 4
agents: [counts:Counts, bayes]
