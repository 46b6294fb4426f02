"""The sceptic's six questions, each with its answer in a sentence and its evidence."""
