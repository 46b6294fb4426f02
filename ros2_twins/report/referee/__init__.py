"""The sceptic's five questions, each with its answer in a sentence and its evidence."""
