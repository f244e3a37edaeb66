"""Calls that an entry does not describe, but that Paddle takes.

A kernel gets whatever Paddle sends, not only what its entry lists under `shapes` and `samples`.
On each such call it must give the CPU kernel's result, or decline.
"""
