from model.shim.task_state import *
