"""apache/yunikorn-k8shim. No function here can read the cluster or the core."""
