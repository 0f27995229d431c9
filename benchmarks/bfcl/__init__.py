"""How often a model makes the right tool call, on the Berkeley Function Calling Leaderboard's cases."""
