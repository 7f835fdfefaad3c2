"""One dialogue under way: its step, its names, its rewriting and its saving."""
