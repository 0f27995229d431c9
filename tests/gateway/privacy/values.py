"""Made-up values, and fake models that repeat what they are told."""

import json
import re
from random import Random

from tests.support.made_up_keys import make_key
from tests.support.openai_wire import says

KEY = make_key("github", Random(1))
EMAIL = "keeper@harbour-office.org"
PASSWORD = "Tr0ub4dor&3x"
REMOTE = "openai:gpt-4.1"
PLACEHOLDER = re.compile(r"HIDDEN_[A-Z]+_[0-9a-f]{12}")
SETTINGS = """
[privacy]
hide = ["secrets", "email", "phone", "card", "iban", "ssn", "ip"]
terms = ["Project Heron", "Ann", "Ann Lee", "Café Zoë", "青鷺", "Gemini", "Max", "Items", "Search"]
allow = ["help@heron.example", "Ann Arbor"]
"""


def echo(asked):
    """Answer with the last message."""
    return says(asked.json["messages"][-1]["content"])(asked)


def text_of(response):
    assert response.status_code == 200, response.text
    return response.json()["choices"][0]["message"]["content"]


def placeholders_in(sent):
    return PLACEHOLDER.findall(json.dumps(sent))
