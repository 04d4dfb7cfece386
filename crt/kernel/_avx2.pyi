from crt.kernel._baseline import *  # noqa: F403
