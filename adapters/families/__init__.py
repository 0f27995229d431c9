"""The quirks of model families, as data: a file of rules for each.

A rule is a `[[rule]]` table with fields of `Profile`, and says where they apply:

- `models`: patterns for the provider's name of the model, in lower case.
- `protocols` or `prefixes`: the row must have one of these.

Rules apply in order, so a file goes from the general to the particular.
"""
