"""The experiments of the paper's chapters."""
