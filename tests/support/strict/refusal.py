"""How a strict fake says that the real provider would not take a request."""


class Refusal(Exception):
    """The real provider answers this request with a 400. The message names the rule that the request breaks."""


def demand(condition, message):
    if not condition:
        raise Refusal(message)
