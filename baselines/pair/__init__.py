"""The mention-pair network of Martin et al. (2020), and a stronger one beside it."""
