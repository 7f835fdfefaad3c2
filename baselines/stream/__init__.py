"""The stream model: it encodes each turn once, and links its mentions to entities in memory."""
