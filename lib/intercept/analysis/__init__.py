"""What several notebooks share: intervals, the verdict rule, plot style and file export."""
