from model.shim.application import *
