"""Another f for each experiment that no "Try it" prompt gives one, by notebook and parameter.

With `--thorough` these changes follow the prompts. Fewer trials or ridges keep them quick.
"""

OTHER_F = {
    "01-question": {"f": "np.sign"},
    "04-hermite": {
        "rivals": "{'cos': np.cos, 'tanh': np.tanh, 'sin': np.sin}",
        "shapes": "{'abs': np.abs, 'cos': np.cos}",
        "examples": "{'erf': 'erf', **rivals}",
    },
    "06-equivalent": {"shape": "'tanh'", "stack_f": "np.sign", "variants": "{'abs': np.abs}"},
    "08-comparison": {"nonlinearity": "np.sign"},
    "13-real-tokens": {
        "nonlinearity": "'sign'",
        "trials": "4",
        "ridges": "np.array([1.0, 10.0])",
        "contestants": "['linear regression', 'sign']",
    },
    "14-many-kinds": {
        "functions": "{'sign': np.sign, 'cos': np.cos}",
        "seers": "{'relu': al.Attention('relu')}",
        "contestants": "['linear regression', 'sign']",
    },
    "15-causal-heads": {"functions": "{'sign': np.sign}"},
}
