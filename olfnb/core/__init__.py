"""Errors, stored files, the cache, blocks of work and statistics."""
