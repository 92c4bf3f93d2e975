"""Table files in and out. This layer settles what only a file can tell; `features` reads the columns."""
