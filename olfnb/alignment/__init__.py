"""From conformers to overlap scores."""
