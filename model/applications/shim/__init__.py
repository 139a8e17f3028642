"""The shim's side. Its tasks, its cache and its binds are those of `model.shim`."""
