"""Statistics, claims, tables and figures. Nothing here trains."""
