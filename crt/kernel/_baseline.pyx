include "bindings/engine.pxi"
