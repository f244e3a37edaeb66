"""Entries to text: kernel files, the test file for Paddle, and reference pages."""
