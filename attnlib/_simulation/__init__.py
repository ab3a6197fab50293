"""The experiment itself, with the true nonlinearity. Nothing here imports the theory.

`features` applies attention, `probe` fits the ridge, `measure` does both on given data, and
`simulate` repeats that on random tokens, with `runner` spreading the trials over cores and
`stopping` calling them off.
"""
