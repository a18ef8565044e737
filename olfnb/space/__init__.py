"""From odor words to a perceptual space."""
