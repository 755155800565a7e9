"""The fielder paper's experiments."""
