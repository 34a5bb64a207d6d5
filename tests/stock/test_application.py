"""Runs every command on the shared application, with Karmada's own controllers and agent."""

# ruff: noqa: F401, F403
from e2e.commands.test_application import *
