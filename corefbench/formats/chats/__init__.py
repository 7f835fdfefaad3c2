"""Conversations as people keep them: messages, tables, transcripts and subtitles."""
