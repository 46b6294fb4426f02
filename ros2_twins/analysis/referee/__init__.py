"""The analyses that answer a sceptic (§3.3, §5.3, §5.6, §7.2, §7.4), beside the six tests."""
