"""Formulas, their discriminability and metamers."""
