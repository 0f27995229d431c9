"""This package measures models, by bakeoffs, evaluations and tool self-tests.

`plans.py` turns a client's request into samples, and `service.py` stores them and starts a durable job. `runner.py`
then gives each sample to a solver, which answers it, and to the scorers, and adds the result to a summary.
"""
