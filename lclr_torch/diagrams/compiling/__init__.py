"""From rows to a diagram: an order for the columns, and a search of their values."""
