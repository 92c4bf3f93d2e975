"""What the user sees: progress while a search runs, and the HTML report after it."""
