"""Training, saving and loading for the baselines that fine-tune a Transformer encoder."""
