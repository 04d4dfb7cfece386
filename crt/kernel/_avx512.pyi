from crt.kernel._baseline import *
