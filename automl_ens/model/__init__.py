"""What predicts: features, frozen members and the meta-learner; and the file that holds them."""
