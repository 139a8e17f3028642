"""Released modules whose contents have gone to several places. moved.toml gives them their import paths."""
