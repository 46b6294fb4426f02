"""The Perceptual Twins Benchmark on a tabletop robot."""

__version__ = "0.1.0"
