from model.released.queued import *
