from model.shim.context import *
