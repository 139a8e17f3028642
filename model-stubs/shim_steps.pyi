from model.released.shim_steps import *
