"""Training, saving and loading for the baselines that are built on torch."""
