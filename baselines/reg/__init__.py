"""The referring-expression classifier of Martin et al. (2020), and a stronger one beside it."""
