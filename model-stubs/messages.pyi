from model.released.messages import *
