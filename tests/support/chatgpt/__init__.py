"""ChatGPT on loopback: a strict issuer, both backends, and a user who signs in to them.

Neither server uses ama's code. Each keeps `rejections`, the requests that broke a rule.
"""
