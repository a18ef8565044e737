"""From text to a `Material`: the user's table, the bundled library, spelling, CAS numbers and systematic names."""
