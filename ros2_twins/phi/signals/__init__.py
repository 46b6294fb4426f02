"""From a file of signals to a table of Φr: reading, cutting into episodes, measuring, warning."""
