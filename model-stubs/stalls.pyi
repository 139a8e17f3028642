from model.shim.stalls import *
