"""This benchmark scores the agent on DABench, whose questions about real tables have closed answers.

A task is the authors' question, constraints and format, with the table's name, and nothing else. Each question has a
session of its own, no skills, and every tool. Its workspace holds all the tables.

    uv venv --no-config ../smolagents
    uv pip install --no-config --python ../smolagents 'smolagents[openai]' pandas scipy scikit-learn statsmodels
    python -m benchmarks.dabench local:default --sample 20 --smolagents ../smolagents/bin/python
    python -m benchmarks.dabench local:smollm3-3b --level all --sample 30

smolagents' `CodeAgent` gets the same task, model, number of steps and length of reply. It runs the model's code outside
any sandbox. The score "in any format" is generous: a word such as "no" counts wherever it stands, even in code.
"""
