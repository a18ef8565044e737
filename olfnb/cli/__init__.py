"""The olfnb command."""
