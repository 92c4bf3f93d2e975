"""What every other package stands on: errors, files, the clock, signals and the machine."""
