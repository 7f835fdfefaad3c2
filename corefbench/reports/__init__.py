"""The error report, and what it shares with the leaderboard's page."""
