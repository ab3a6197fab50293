"""Tokens, weights and nonlinearities: plain frozen data, shared by theory and simulation."""
