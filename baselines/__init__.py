"""Reference systems. All but `rules` need the `baselines` extra."""
