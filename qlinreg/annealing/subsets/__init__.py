"""Best-subset regression: the choice of the features that have a nonzero weight."""
