"""Applications from their first pod to their end, in the shim and the core together: gangs, timers and start-up."""
