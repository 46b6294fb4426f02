"""The six-part capability profile, and its conjunctive gate (§4.2, §4.3). There is no one score."""
