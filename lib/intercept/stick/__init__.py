"""The stick task: a KUKA arm hits a thrown duck."""
