"""This benchmark measures how well and how fast Hobgate finds secrets and personal data.

    uv venv --no-config ../presidio && uv pip install --no-config --python ../presidio presidio-analyzer
    python -m benchmarks.privacy --presidio ../presidio/bin/python

Presidio runs as shipped, with no threshold, and needs spaCy's en_core_web_lg in its environment. Accuracy is measured
through `POST /privacy/scan`. A value counts as found only if all its letters and digits are hidden, and a finding
counts as right if it overlaps a labelled value of its kind. The planted secrets' formats are this project's own choice,
so they say nothing about forms that the detectors do not know.
"""
