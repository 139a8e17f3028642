"""Saves the finished levels of a search, and resumes from them."""
