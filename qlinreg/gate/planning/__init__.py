"""Planning: the choice of circuit sizes and shots, their forecast, and their storage."""
