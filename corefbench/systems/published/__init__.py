"""Other people's whole-document resolvers, each behind an extra of its name."""
