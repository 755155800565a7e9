"""The fielder task: an outfielder runs under a fly ball."""
