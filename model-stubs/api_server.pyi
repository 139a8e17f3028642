from model.kubernetes.api_server import *
