"""The coreference task."""
