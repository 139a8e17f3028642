from model.kubernetes.reported_pod import *
