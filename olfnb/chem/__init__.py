"""From text to molecules, conformers, charges and descriptors."""
