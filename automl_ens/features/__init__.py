"""From raw columns to the arrays that learners read. Each fitted step is plain data."""
