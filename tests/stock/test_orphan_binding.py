"""`doctor` finds a binding that Karmada's controllers and the garbage collector leave behind."""

# ruff: noqa: F401
from e2e.controllers.test_unknowns import (
    test_e17_doctor_reports_a_binding_that_the_garbage_collector_cannot_map,
)
