"""pkg/cache/application_state.go: the states of an application."""

from enum import Enum


class ShimApplication(Enum):
    RUNNING = "Running"  # or Accepted, which differs only in that the scheduling loop has yet to start on the tasks
    ABSENT = "absent"
    NEW = "New"
    SUBMITTED = "Submitted"
    COMPLETED = "Completed"  # only with keep-live-application
