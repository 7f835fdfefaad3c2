"""What corefbench knows of English: its tokens and its pronouns."""
