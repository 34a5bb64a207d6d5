"""The tests of attaching and detaching, run again with Karmada's own controllers and agent."""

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
