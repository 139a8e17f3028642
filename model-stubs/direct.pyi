from model.delivery.direct import *
