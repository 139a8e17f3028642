from model.shim.task import *
