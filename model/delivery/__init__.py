"""How messages travel between the cluster, the shim and the core: at once, or through queues."""
