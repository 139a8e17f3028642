"""What YuniKorn and Kubernetes do, one file per upstream concept."""

# First, so that a module of the user's that is called `model` or `specs` does not hide ours.
import checker  # noqa: F401
