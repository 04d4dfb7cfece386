# The kernel as Python sees it. Each instruction set compiles this one source.
include "buffers.pxi"
include "parallel.pxi"
include "checks.pxi"
include "spacing.pxi"
include "build.pxi"
include "geometry.pxi"
include "casting.pxi"
include "exposure.pxi"
