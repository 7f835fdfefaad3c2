"""Runs a system online: it sees one turn at a time and cannot take an answer back."""
