"""Go's locks and channels, in the modelling language."""
