from model.shim.callback import *
