from model.shim.binder import *
