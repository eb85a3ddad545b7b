"""Drawing. Each function takes finished results and returns a matplotlib figure."""
