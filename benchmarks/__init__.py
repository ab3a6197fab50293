"""Measurements quoted in the book. They are run by hand, never as tests."""
