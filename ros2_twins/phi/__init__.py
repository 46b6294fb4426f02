"""ΦID, with its input and output. Its public names are in `ros2_twins.analysis.phi`."""
