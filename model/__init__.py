"""What YuniKorn and Kubernetes do: a folder for each of them, and a file for each upstream concept."""

# First, so that a module of the user's that is called `model` or `specs` does not hide ours.
import checker  # noqa: F401
