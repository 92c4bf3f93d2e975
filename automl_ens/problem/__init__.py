"""What is being asked: the target and task, weights, groups, the metric and the folds."""
