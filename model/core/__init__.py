"""apache/yunikorn-core."""

# Extensions import the ledger's functions from here.
from model.core.ledger import *  # noqa: F403
