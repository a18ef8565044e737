"""From structure to odor labels and ratings."""
