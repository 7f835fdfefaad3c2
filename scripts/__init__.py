"""What makes the ready model's data and weights. The package needs none of it."""
