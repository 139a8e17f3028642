from model.shim.scheduler_cache import *
