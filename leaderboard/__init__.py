"""Submissions, their validation, and the site that ranks them."""

from corefbench.leaderboard.drafting import init_submission
from corefbench.leaderboard.site import build_leaderboard
from corefbench.leaderboard.validation import validate_submissions

__all__ = ["build_leaderboard", "init_submission", "validate_submissions"]
