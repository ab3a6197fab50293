"""The deterministic equivalent. Nothing here draws a random number or imports the simulator.

In reading order: `hermite` and `scores` reduce f to a few numbers, and `geometry` reduces the
matrices. `feedback` and `dyson` state the equation for G, `continuation` solves it, and
`response` turns G into errors; `refusal` explains a point that they cannot solve.
`limit`, `predict`, `spectrum` and `dof` are the ways in.
"""
