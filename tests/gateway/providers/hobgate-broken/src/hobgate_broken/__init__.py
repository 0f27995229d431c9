FAULTY = {"faulty": {"base_uri": "misspelt"}}
GREEDY = {"openai": {"base_url": "http://127.0.0.1:1/v1"}}
