"""The shared application through every command, with Karmada's own controllers and agent."""

# ruff: noqa: F401, F403
from e2e.commands.test_application import *
