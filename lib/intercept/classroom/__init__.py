"""One-call experiments and sliders for teaching."""
