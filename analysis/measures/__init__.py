"""A user's own measures of units, kept as a result, so that the atlas shows them."""
