"""Provers find witnesses by any means. Nothing here is trusted: each result comes out of the checker."""
