import numpy as np
import pytest

from bridges.onnx.llm.sampling import Sampler
from bridges.protocol import Chat

ODDS = np.array([0.15, 0.5, 0.05, 0.3])


def draws(count, odds=ODDS, **parameters):
    sampler = Sampler(Chat(id=1, messages=[], seed=-7, **parameters), 0)
    return [sampler.pick(np.log(odds).astype(np.float32)) for _ in range(count)]


@pytest.mark.parametrize(
    ("parameters", "weights"),
    [
        ({"temperature": 1}, ODDS),
        ({"temperature": 0.5}, ODDS**2),
        ({"temperature": 0}, [0, 1, 0, 0]),
        ({"temperature": 1, "top_p": 0.7}, [0, 0.5, 0, 0.3]),
        ({"temperature": 1, "top_p": 0}, [0, 1, 0, 0]),
    ],
)
def test_tokens_are_drawn_with_the_right_odds(parameters, weights):
    shares = np.bincount(draws(4000, **parameters), minlength=4) / 4000
    assert shares == pytest.approx(np.array(weights) / sum(weights), abs=0.025)
    assert not shares[np.array(weights) == 0].any()


def test_there_is_no_hidden_top_k():
    assert len(set(draws(3000, np.ones(300), temperature=1))) > 290


def test_presence_counts_once_and_frequency_each_time():
    assert draws(5, temperature=0, presence_penalty=0.6) == [1, 3, 1, 1, 1]
    assert draws(5, temperature=0, frequency_penalty=0.6) == [1, 3, 1, 3, 1]
