"""The core's side. Each request is one step: `model.core` has the races inside one."""
