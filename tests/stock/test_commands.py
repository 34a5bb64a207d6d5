"""Runs the tests of attaching and detaching again, with Karmada's own controllers and agent.

The star imports include the `pytestmark` of test_hints, so its `core_args` apply to all of them.
"""

# ruff: noqa: F401, F403
from e2e.commands.test_declared_clusters import *
from e2e.commands.test_detach_data import *
from e2e.commands.test_fleets import *
from e2e.commands.test_hints import *
from e2e.commands.test_join import *
from e2e.commands.test_keeping import *
from e2e.commands.test_register import *
from e2e.commands.test_reset import *
from e2e.commands.test_unjoin import *
from e2e.commands.test_unregister import *
